"""For the slow head, once the speakers are known: who has each 80 ms, and who else speaks in it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from auricle.base.arrays import Bools, Floats, Ints, runs, serial_blas, unit
from auricle.base.viterbi import best_path
from auricle.diarization.spans import Span
from auricle.diarization.turns import joined_turns
from auricle.transcript import Turn

NOBODY = -1
# This bounds the memory of the search.
_SPANS_AT_ONCE = 200
# A step's score for a speaker is its own cosine to theirs, and this many times its span's.
_SPAN_WEIGHT = 2.0
# What a change of speaker takes off the score. People mostly take over in a pause.
_CHANGE_COST, _CHANGE_COST_IN_PAUSE = 2.0, 0.2
# The second voice is mostly someone who has the floor just before or after.
_DISTANCE_COST, _FAR_SECONDS = 0.25, 30.0


def resegmented_turns(spans: Sequence[Span], labels: Sequence[int]) -> list[Turn]:
    """The turns by their start, of the first and the second speakers."""
    times, stretches = np.concatenate([span.times for span in spans]), list[Turn]()
    for speakers in resegment(spans, labels):
        breaks = (np.diff(speakers) != 0) | _paused(times)
        stretches += (
            Turn(float(times[first, 0]), float(times[end - 1, 1]), str(speakers[first]))
            for first, end in pairwise(np.flatnonzero(np.r_[True, breaks, True]))
            if speakers[first] != NOBODY
        )
    return joined_turns(stretches)


def resegment(spans: Sequence[Span], labels: Sequence[int]) -> tuple[Ints, Ints]:
    """The first and the second speaker of each step, given each span's. Everyone keeps a step."""
    voices = np.zeros((max(labels) + 1, len(spans[0].vector)))
    centres = np.zeros((len(voices), spans[0].slow_vectors.shape[1]))
    for span, label in zip(spans, labels, strict=True):
        voices[label] += span.seconds * span.vector
        centres[label] += span.seconds * unit(span.slow_vectors.mean(axis=0))
    with serial_blas():
        parts = [
            _resegmented(spans[first : first + _SPANS_AT_ONCE], unit(voices), unit(centres))
            for first in range(0, len(spans), _SPANS_AT_ONCE)
        ]
    first, second = np.concatenate(parts, axis=1)
    before = np.repeat(labels, [len(span.times) for span in spans])
    while len(lost := np.setdiff1d(before, first)):
        first = np.where(np.isin(before, lost), before, first)
    return first, np.where(first == second, NOBODY, second)


def _resegmented(spans: Sequence[Span], voices: Floats, centres: Floats) -> Ints:
    times = np.concatenate([span.times for span in spans])
    scores = np.concatenate(
        [
            unit(span.slow_vectors.astype(np.float32)) @ centres.T
            + _SPAN_WEIGHT * voices @ span.vector
            for span in spans
        ]
    )
    first = best_path(scores, np.where(_paused(times), _CHANGE_COST_IN_PAUSE, _CHANGE_COST))
    second = np.full(len(first), NOBODY)
    overlapped = np.concatenate([span.overlapped for span in spans])
    for start, end in runs(overlapped) if len(voices) > 1 else ():
        away = np.maximum(times[:, 0] - times[end - 1, 1], times[start, 0] - times[:, 1])
        nearest = np.full(len(voices), _FAR_SECONDS)
        np.minimum.at(nearest, first, away.clip(0))
        costs = _DISTANCE_COST * np.log(nearest + 0.3) - scores[start:end].mean(axis=0)
        best, runner_up = np.argsort(costs)[:2]
        second[start:end] = np.where(first[start:end] == best, runner_up, best)
    return np.stack([first, second])


def _paused(times: Floats) -> Bools:
    """Whether a pause follows each step but the last."""
    return times[1:, 0] - times[:-1, 1] > 0.01
