"""What a job does to every recording, and where it keeps the results."""

import hashlib
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from auricle.batch.items import Item
from auricle.options import DEFAULT_MODEL, Keywords, Options, Precision


@dataclass(frozen=True)
class Work:
    """What is done to every recording."""

    output: Path
    formats: tuple[str, ...] = ("json",)
    model: str = DEFAULT_MODEL
    precision: Precision = "int8"
    keywords: Keywords = field(default_factory=Keywords)
    threads: int | None = None
    begun_without_records: bool = False
    """Whether an Auricle that kept no records of its outputs began the job's folder."""

    def path(self, item: Item, format: str) -> Path:
        return self.output / f"{item.name}.{format}"

    def keywords_for(self, item: Item) -> dict[str, Any]:
        return {**self.keywords, **item.keywords}

    def options_for(self, item: Item) -> dict[str, Any]:
        """All that shapes its transcript. Defaults are left out, so a new option redoes nothing."""
        asked, usual = asdict(Options(**self.keywords_for(item))), asdict(Options())
        changed = {name: value for name, value in asked.items() if value != usual[name]}
        return {"model": self.model, "precision": self.precision, **changed}

    def tally(self, item: Item) -> Path:
        """A file that exists while the item is worked on, with a byte for each start."""
        return self.output / f".batch-{hashlib.sha256(os.fsencode(item.name)).hexdigest()[:16]}"

    def deaths(self, item: Item) -> int:
        """How often a process has ended in the middle of it."""
        return self.tally(item).stat().st_size if self.tally(item).exists() else 0
