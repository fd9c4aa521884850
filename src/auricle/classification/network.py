"""A trained classifier, as the runtime runs it: a head over Whisper's layers, or a tiny model."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from auricle.base.arrays import Floats, log_softmax
from auricle.classification.features import grouped
from auricle.classification.pieces import power_weight
from auricle.classification.summaries import summary
from auricle.errors import ModelError
from auricle.models.cards import GRAPH_FILE, SHIPPED, Card, model_folder
from auricle.runtime.sessions import Session
from auricle.transcript import Classification

HEAD, TINY = "head", "tiny"
EMOTION, TINY_EMOTION = SHIPPED / "emotion", SHIPPED / "tiny-emotion"


class Evidence(NamedTuple):
    """What a model makes of one stretch. Stretches are joined by a weighted mean."""

    shares: Floats
    """(parts, classes), which sum to the logits. A head has a part for each layer."""
    weight: float


class ClassifierNetwork:
    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.folder = model_folder(model)
        self.card = Card.load(self.folder, HEAD, TINY)
        self._session = Session(self.folder / GRAPH_FILE)
        if list(self._session.input_shapes) != [{HEAD: "summaries", TINY: "input"}[self.card.task]]:
            raise ModelError(f"{self.folder}: its graph is not that of a {self.card.task} model")
        names = self.card.classes if isinstance(self.card.classes, list) else []
        if self._session.output_shapes[0][-1] != len({x for x in names if isinstance(x, str)}):
            raise ModelError(f"{self.folder}: its card does not name the classes of its graph")

    def of_layers(self, layers: Floats) -> Evidence:
        """A head's answer to the (layers, frames, width) of a stretch."""
        return Evidence(self._session.run(summaries=summary(layers)[None])[0][0], layers.shape[1])

    def of_powers(self, powers: Floats) -> Evidence:
        """A tiny model's answer to the band powers of a stretch."""
        return Evidence(self._session.run(input=grouped(powers)[None])[0], power_weight(powers))


def verdict(evidence: Iterable[Evidence], classes: Sequence[str]) -> Classification | None:
    """None if nothing was heard."""
    if not (heard := [item for item in evidence if item.weight > 0]):
        return None
    shares = np.average([item.shares for item in heard], 0, [item.weight for item in heard])
    shares -= shares.mean(axis=1, keepdims=True)  # Probabilities ignore what all classes get.
    chances = np.exp(log_softmax(shares.sum(axis=0)))
    best = int(chances.argmax())
    return Classification(
        classes[best],
        {name: round(float(chance), 6) for name, chance in zip(classes, chances, strict=True)},
        tuple(round(float(share), 4) for share in shares[:, best]) if len(shares) > 1 else (),
    )
