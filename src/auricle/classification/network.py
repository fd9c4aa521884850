"""A trained classifier as the runtime runs it: a head over an encoder, or a tiny model."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from auricle.base.arrays import Floats, log_softmax
from auricle.classification.events import DETECTOR
from auricle.classification.features import grouped
from auricle.classification.pieces import power_weight
from auricle.classification.summaries import summary
from auricle.errors import ModelError, OptionError
from auricle.models.cards import GRAPH_FILE, SHIPPED, Card, model_folder
from auricle.runtime.sessions import Session
from auricle.transcript import Classification

HEAD, TINY = "head", "tiny"
TINY_EMOTION = SHIPPED / "tiny-emotion"
EMOTION_HEADS = {"parakeet": SHIPPED / "parakeet-emotion", "base": SHIPPED / "emotion"}
"""By the model whose encoder each reads."""


class Logits(NamedTuple):
    """A model's logits for one stretch. Stretches are joined by a weighted mean."""

    shares: Floats
    """(parts, classes), which sum to the logits. A head has a part for each layer."""
    weight: float
    """What the stretch counts for: its frames for a head, its summed amplitude for a tiny model."""


@dataclass(frozen=True)
class Lean:
    """What is added to the logit of the usual `label`, so that weak evidence gives that label.

    A head learns from equally common classes, where most of a real conversation is of one.
    """

    label: str
    segments: float = 0.0
    """For each segment of a transcript."""
    short: float = 0.0
    """For a stretch of no length. It falls evenly, to nothing at `short_frames`."""
    short_frames: int = 25

    def of(self, frames: float, *, is_segment: bool) -> float:
        """The amount for a stretch of so many of the encoder's frames."""
        return self.segments * is_segment + self.short * max(1 - frames / self.short_frames, 0)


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
        try:
            lean = self.card.calibration.get("lean")
            self._lean = Lean(**lean) if lean else None
            if self._lean:
                names.index(self._lean.label)
                self._lean.of(1, is_segment=True)
        except (TypeError, ValueError, ZeroDivisionError) as error:
            raise ModelError(f"{self.folder}: the lean in its card is damaged") from error

    def pooled(
        self, logits: Iterable[Logits], *, is_segment: bool = False
    ) -> Classification | None:
        """Classify by the weighted mean of the logits and the lean. None if none has any weight."""
        if not (counted := [item for item in logits if item.weight > 0]):
            return None
        classes, weights = self.card.classes, [item.weight for item in counted]
        shares = np.average([item.shares for item in counted], 0, weights)
        if lean := self._lean:
            added = lean.of(sum(weights), is_segment=is_segment)
            shares[:, classes.index(lean.label)] += added / len(shares)
        shares -= shares.mean(axis=1, keepdims=True)  # Probabilities ignore what all classes get.
        probs = np.exp(log_softmax(shares.sum(axis=0)))
        best = int(probs.argmax())
        return Classification(
            classes[best],
            {name: round(float(prob), 6) for name, prob in zip(classes, probs, strict=True)},
            tuple(round(float(share), 4) for share in shares[:, best]) if len(shares) > 1 else (),
        )

    def of_layers(self, layers: Floats) -> Logits:
        """A head's logits for the (layers, frames, width) of a stretch."""
        return Logits(self._session.run(summaries=summary(layers)[None])[0][0], layers.shape[1])

    def of_powers(self, powers: Floats) -> Logits:
        """A tiny model's logits for the (frames, 26) band powers of a stretch."""
        return Logits(self._session.run(input=grouped(powers)[None])[0], power_weight(powers))


def emotion_model(model: str, *, tiny: bool) -> Path:
    """The folder of the tiny emotion model, or of the head for the encoder of `model`."""
    if model not in EMOTION_HEADS:
        raise OptionError(
            f"the model for emotion must be {' or '.join(EMOTION_HEADS)}, not {model!r}"
        )
    return TINY_EMOTION if tiny else EMOTION_HEADS[model]
