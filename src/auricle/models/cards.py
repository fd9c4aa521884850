"""A trained model on disk: model.onnx, and card.json to say what it is."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self, get_origin

from auricle.base.files import write_text
from auricle.errors import ModelError
from auricle.models.json_files import read_object

FORMAT_VERSION = 2
"""The version of card.json that is written. Version 1, which has no `calibration`, opens too."""
GRAPH_FILE, CARD_FILE = "model.onnx", "card.json"
SHIPPED = Path(__file__).parent / "weights"
"""Holds a folder for each model that comes with the package."""


@dataclass(frozen=True)
class Card:
    """What a model is for, what it was trained on, how good it is and where it fails."""

    task: str
    config: dict[str, Any]
    """The recipe's settings."""
    encoder: dict[str, str]
    """If it reads an encoder: the `model` that it was trained on, and that encoder's `hash`."""
    data: list[dict[str, str]]
    """Each corpus with its home, licence and credit."""
    figures: dict[str, float]
    limits: list[str]
    classes: list[str] = field(default_factory=list)
    """A classifier's labels, in the order of its outputs."""
    calibration: dict[str, Any] = field(default_factory=dict)
    """Thresholds that were fitted for this model after its training."""

    def save(self, folder: Path) -> None:
        """Write card.json into `folder`."""
        content = {"format_version": FORMAT_VERSION, **asdict(self)}
        write_text(folder / CARD_FILE, json.dumps(content, indent=2, ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, folder: Path, *tasks: str) -> Self:
        """Read card.json in `folder`. Raises `ModelError` unless it is for one of `tasks`."""
        path = folder / CARD_FILE
        content = read_object(path)
        try:
            if (version := content.pop("format_version")) not in range(1, FORMAT_VERSION + 1):
                raise ModelError(f"{path}: format version {version} needs a newer Auricle")
            card = cls(**content)
            card._check()
        except (ValueError, TypeError, KeyError) as error:
            raise ModelError(f"{path}: not a model card: {error}") from error
        if card.task not in tasks:
            needed = " or ".join(tasks)
            raise ModelError(f"{folder}: a {card.task} model, where a {needed} model is needed")
        return card

    def _check(self) -> None:
        for part in fields(self):
            if not isinstance(getattr(self, part.name), get_origin(part.type) or str):
                raise TypeError(f"{part.name!r} has the wrong type")
        "".join([*self.classes, *self.encoder.values()]).encode()  # These must be text.


def model_folder(model: str | os.PathLike[str]) -> Path:
    """The folder that `model` names, or else that of the shipped model of that name."""
    own, shipped = Path(model), SHIPPED / model
    return shipped if not (own / CARD_FILE).is_file() and (shipped / CARD_FILE).is_file() else own


def graph_fingerprint(graph: Path) -> str:
    """Twelve digits of the file's SHA-256, which stored voices keep to know their model."""
    with graph.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]
