"""Writing a tiny classifier or a detector as one C99 file."""

import os
from pathlib import Path

from auricle.base.files import write_text
from auricle.base.ownership import publishing
from auricle.classification import c_detector, c_tiny
from auricle.classification.events import DETECTOR
from auricle.errors import ModelError
from auricle.models.cards import GRAPH_FILE, Card, model_folder
from auricle.models.exported_weights import stored_weights

_SOURCES = {"tiny": c_tiny.source, DETECTOR: c_detector.source}


def write_c(model: str | os.PathLike[str], path: str | os.PathLike[str]) -> None:
    """Write a tiny model or a detector as a C file. `model` is its folder, or "tiny-emotion"."""
    folder = model_folder(model)
    card, weights = Card.load(folder, *_SOURCES), stored_weights(folder / GRAPH_FILE)
    try:
        if len(card.classes) != len(weights["classifier.bias"]):
            raise ValueError("its card does not name its classes")
        text = _SOURCES[card.task](weights, card)
    except (KeyError, ValueError, IndexError) as error:
        raise ModelError(f"{folder}: not a whole {card.task} model: {error}") from error
    with publishing(Path(path).parent) as stage:
        write_text(stage / Path(path).name, text)
