"""The configuration of a job: its models, options and formats, and where its files go."""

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
    """What a job does to every recording. `models` go to `Pipeline`, `keywords` to `transcribe`."""

    output: Path
    formats: tuple[str, ...] = ("json",)
    models: ModelOptions = field(default_factory=ModelOptions)
    keywords: TranscribeOptions = field(default_factory=TranscribeOptions)
    has_legacy_outputs: bool = False
    """Whether the folder has settings of version 1, so that outputs may lack a record."""

    def output_path(self, item: Item, format: str) -> Path:
        """Where a recording's output in one format lies."""
        return self.output / f"{item.name}.{format}"

    def keywords_for(self, item: Item) -> dict[str, Any]:
        """The keywords of `transcribe` for a recording: the job's, and over them its row's."""
        return {**self.keywords, **item.keywords}

    def recorded_options(self, item: Item) -> dict[str, Any]:
        """All options that shape a recording's transcript, as its outputs' records hold them.

        Defaults are left out, so that declaring a new option does not put old outputs out of date.
        """
        return self.model_settings | _non_default(resolve(self.keywords_for(item)), resolve({}))

    @property
    def model_settings(self) -> dict[str, Any]:
        """The options of the pipeline that shape a transcript, which the threads do not."""
        asked = resolve_model({**self.models, "threads": None})
        always = {"model": asked["model"], "precision": asked["precision"]}
        return always | _non_default(asked, resolve_model({}))

    def start_marker(self, item: Item) -> Path:
        """The file that exists while a recording is worked on. Each start adds a byte to it."""
        return self.output / f".batch-{hashlib.sha256(os.fsencode(item.name)).hexdigest()[:16]}"

    def crashes(self, item: Item) -> int:
        """How many processes have ended in the middle of a recording."""
        marker = self.start_marker(item)
        return marker.stat().st_size if marker.exists() else 0


def _non_default(asked: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in asked.items() if value != defaults[name]}
