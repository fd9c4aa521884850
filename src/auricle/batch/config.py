"""What a job does to every recording, and where it keeps the results."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from auricle.batch.items import Item
from auricle.options import ModelOptions, TranscribeOptions, resolve, resolve_model


@dataclass(frozen=True)
class BatchConfig:
    """What is done to every recording."""

    output: Path
    formats: tuple[str, ...] = ("json",)
    models: ModelOptions = field(default_factory=ModelOptions)
    keywords: TranscribeOptions = field(default_factory=TranscribeOptions)
    begun_without_records: bool = False
    """Whether an Auricle that kept no records of its outputs began the job's folder."""

    def path(self, item: Item, format: str) -> Path:
        return self.output / f"{item.name}.{format}"

    def keywords_for(self, item: Item) -> dict[str, Any]:
        return {**self.keywords, **item.keywords}

    def options_for(self, item: Item) -> dict[str, Any]:
        """All that shapes its transcript. Defaults are left out, so a new option redoes nothing."""
        return self.model_settings | _changed(resolve(self.keywords_for(item)), resolve({}))

    @property
    def model_settings(self) -> dict[str, Any]:
        """The options of the pipeline that shape a transcript, which the threads do not."""
        asked = resolve_model({**self.models, "threads": None})
        always = {"model": asked["model"], "precision": asked["precision"]}
        return always | _changed(asked, resolve_model({}))

    def tally(self, item: Item) -> Path:
        """A file that exists while the item is worked on, with a byte for each start."""
        return self.output / f".batch-{hashlib.sha256(os.fsencode(item.name)).hexdigest()[:16]}"

    def deaths(self, item: Item) -> int:
        """How often a process has ended in the middle of it."""
        return self.tally(item).stat().st_size if self.tally(item).exists() else 0


def _changed(asked: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in asked.items() if value != defaults[name]}
