"""A trained classifier as the runtime runs it: a head over an encoder, or a tiny model."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from auricle.base.arrays import Floats, log_softmax
from auricle.classification.events import DETECTOR
from auricle.classification.features import grouped
from auricle.classification.pieces import power_weight
from auricle.classification.summaries import summary
from auricle.errors import ModelError
from auricle.models.cards import GRAPH_FILE, SHIPPED, Card, model_folder
from auricle.runtime.sessions import Session
from auricle.transcript import Classification

HEAD, TINY = "head", "tiny"
EMOTION, TINY_EMOTION = SHIPPED / "emotion", SHIPPED / "tiny-emotion"


class Logits(NamedTuple):
    """A model's logits for one stretch. Stretches are joined by a weighted mean."""

    shares: Floats
    """(parts, classes), which sum to the logits. A head has a part for each layer."""
    weight: float
    """What the stretch counts for: its frames for a head, its summed amplitude for a tiny model."""


class ClassifierNetwork:
    """The graph and the card in a model's folder, or those of the shipped model of that name."""

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.folder = model_folder(model)
        self.card = Card.load(self.folder, HEAD, TINY, DETECTOR)
        if self.card.task == DETECTOR:
            raise ModelError(
                f"{self.folder}: a detector, which gives events; use --events, or Detector"
            )
        self._session = Session(self.folder / GRAPH_FILE)
        if list(self._session.input_shapes) != [{HEAD: "summaries", TINY: "input"}[self.card.task]]:
            raise ModelError(f"{self.folder}: its graph is not that of a {self.card.task} model")
        names = self.card.classes if isinstance(self.card.classes, list) else []
        if self._session.output_shapes[0][-1] != len({x for x in names if isinstance(x, str)}):
            raise ModelError(f"{self.folder}: its card does not name the classes of its graph")

    def of_layers(self, layers: Floats) -> Logits:
        """A head's logits for the (layers, frames, width) of a stretch."""
        return Logits(self._session.run(summaries=summary(layers)[None])[0][0], layers.shape[1])

    def of_powers(self, powers: Floats) -> Logits:
        """A tiny model's logits for the (frames, 26) band powers of a stretch."""
        return Logits(self._session.run(input=grouped(powers)[None])[0], power_weight(powers))


def pooled(logits: Iterable[Logits], classes: Sequence[str]) -> Classification | None:
    """Classify by the weighted mean of the logits. None if none of them has any weight."""
    if not (counted := [item for item in logits if item.weight > 0]):
        return None
    shares = np.average([item.shares for item in counted], 0, [item.weight for item in counted])
    shares -= shares.mean(axis=1, keepdims=True)  # Probabilities ignore what all classes get.
    probs = np.exp(log_softmax(shares.sum(axis=0)))
    best = int(probs.argmax())
    return Classification(
        classes[best],
        {name: round(float(prob), 6) for name, prob in zip(classes, probs, strict=True)},
        tuple(round(float(share), 4) for share in shares[:, best]) if len(shares) > 1 else (),
    )
