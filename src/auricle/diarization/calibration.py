"""Thresholds that were fitted for one model. They lie in its card, under `calibration`."""

from dataclasses import dataclass, fields
from math import isfinite
from typing import TypeVar

from auricle.diarization.pair_features import PAIR_FEATURES
from auricle.errors import ModelError
from auricle.models.cards import SHIPPED, Card


@dataclass(frozen=True)
class Calibration:
    """For the embeddings of a speaker embedder. Thresholds are cosines, unless they say not."""

    merge_weights: tuple[float, ...]
    """The weights of `pair_features` in the log-odds that two clusters are one person."""
    merge_threshold: float
    """Clusters are merged above these log-odds."""
    name_margin: float
    """A speaker gets the name of a known voice if their normalised score is above this."""
    new_speaker_threshold: float
    """In live audio, a span that is under this for every speaker starts a new one."""


@dataclass(frozen=True)
class SegmentationCalibration:
    """For the outputs of a speaker network."""

    overlap_threshold: float
    """The probability above which two people are taken to speak."""
    change_penalty: float
    """What one more span costs, against the sum over frames of 1 - cosine to their span's mean."""


T = TypeVar("T", Calibration, SegmentationCalibration)


def read_calibration(kind: type[T], shipped: str, card: Card | None) -> T:
    """The values in `card`. Those that it lacks are taken from the `shipped` model of its kind."""
    values = Card.load(SHIPPED / shipped, shipped).calibration | (card.calibration if card else {})
    for name in (field.name for field in fields(kind)):
        many = name == "merge_weights"
        numbers = values[name] if many and isinstance(values[name], list) else [values[name]]
        valid = all(isinstance(x, int | float) and isfinite(x) for x in numbers)
        if not valid or len(numbers) != (PAIR_FEATURES if many else 1):
            wanted = f"{PAIR_FEATURES} numbers" if many else "a number"
            raise ModelError(f"the card of a {shipped} model: {name} must be {wanted}")
        values[name] = tuple(numbers) if many else numbers[0]
    return kind(**{field.name: values[field.name] for field in fields(kind)})
