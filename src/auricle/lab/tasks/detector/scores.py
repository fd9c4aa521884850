"""A detector's misses against its false alarms, at every threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from auricle.base.arrays import Floats
from auricle.classification.events import STEP_SECONDS, Trigger

THRESHOLDS = expit(np.arange(-0.5, 9, 0.125)).round(5)


class Curve(NamedTuple):
    """For each of `THRESHOLDS`, the percent of sounds missed, and the false alarms in an hour."""

    missed: Floats
    false_alarms: Floats

    def lowest_within(self, false_alarms: float) -> int:
        """The number of the threshold from which on there are no more false alarms than these."""
        over = np.flatnonzero(self.false_alarms > false_alarms)
        return min(int(over[-1]) + 1, len(THRESHOLDS) - 1) if len(over) else 0


def first_event(probabilities: Floats, threshold: float) -> tuple[int, int]:
    """The step and class of the first event in (steps, classes), or zeros if there is none."""
    found = Trigger(threshold, probabilities.shape[1]).fired(probabilities)
    return found[0][:2] if found else (0, 0)


def missed(sounds: Floats, labels: Sequence[int], threshold: float) -> float:
    """The percent of (sounds, steps, classes) whose first event is not their own."""
    pairs = zip(sounds, labels, strict=True)
    return 100 * float(np.mean([first_event(x, threshold)[1] != label for x, label in pairs]))


def curve(sounds: Floats, labels: Sequence[int], background: Floats) -> Curve:
    """`background` is the (steps, classes) probabilities of a stream without any event."""
    hours = len(background) * STEP_SECONDS / 3600
    alarms = [len(Trigger(x, background.shape[1]).fired(background)) for x in THRESHOLDS]
    return Curve(
        np.array([missed(sounds, labels, x) for x in THRESHOLDS]), np.array(alarms) / hours
    )
