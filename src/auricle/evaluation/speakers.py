"""Diarization error rate (DER), with the figures of pyannote.metrics in linear time."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from auricle.base.arrays import Floats
from auricle.base.clock import Span
from auricle.errors import MissingExtraError, OptionError
from auricle.evaluation.regions import merge_spans
from auricle.transcript import Turn

try:
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import csr_array
except ModuleNotFoundError as error:
    raise MissingExtraError("evaluate", error.name) from error


class ErrorSeconds(NamedTuple):
    """The errors and the reference's speaking time, in seconds. Two people at once count twice."""

    missed: float = 0.0
    false_alarm: float = 0.0
    confused: float = 0.0
    reference: float = 0.0


@dataclass(frozen=True)
class SpeakerErrors:
    """The three parts of DER, as shares of the reference's speaking time.

    If the reference has no speech, any false alarm makes 1.
    """

    missed: float
    false_alarm: float
    confused: float

    @property
    def rate(self) -> float:
        """The diarization error rate: the sum of the three parts."""
        return self.missed + self.false_alarm + self.confused

    @classmethod
    def pooled(cls, times: Sequence[ErrorSeconds]) -> Self:
        """The rates over the summed seconds of several recordings."""
        total = ErrorSeconds(*map(sum, zip(*times, strict=True)))
        whole = total.reference or total.false_alarm or 1
        return cls(total.missed / whole, total.false_alarm / whole, total.confused / whole)


def speaker_errors(
    references: Sequence[Sequence[Turn]], hypotheses: Sequence[Sequence[Turn]], collar: float = 0.5
) -> SpeakerErrors:
    """DER, pooled over pairs of recordings' turns, with overlap scored.

    `collar` is the unscored time around each true border in seconds, half on each side.
    """
    if len(references) != len(hypotheses):
        raise OptionError(
            f"{len(references)} references do not pair with {len(hypotheses)} hypotheses"
        )
    pairs = zip(references, hypotheses, strict=True)
    return SpeakerErrors.pooled([error_seconds(true, found, collar) for true, found in pairs])


def error_seconds(
    reference: Sequence[Turn], output: Sequence[Turn], collar: float, excluded: Sequence[Span] = ()
) -> ErrorSeconds:
    """Sum the errors in one recording, outside the collars and the `excluded` regions."""
    if not 0 <= collar < math.inf:
        raise OptionError(f"the collar must be 0 seconds or more, not {collar}")
    true, found = _by_speaker(reference), _by_speaker(output)
    collars = [(x - collar / 2, x + collar / 2) for spans in true for span in spans for x in span]
    unscored = merge_spans([*collars, *excluded])
    # Nothing changes between two borders, so each interval between them is scored at once.
    borders = np.unique([x for spans in (*true, *found, unscored) for span in spans for x in span])
    lengths = np.diff(borders)
    lengths[_activity([unscored], borders).indices] = 0
    speaking, detected = _activity(true, borders), _activity(found, borders)
    true_count, found_count = speaking.sum(axis=0), detected.sum(axis=0)

    rows, columns = linear_sum_assignment(
        ((speaking * lengths) @ detected.T).toarray(), maximize=True
    )
    right_count = (speaking[rows] * detected[columns]).sum(axis=0)
    counts = (
        np.maximum(true_count - found_count, 0),
        np.maximum(found_count - true_count, 0),
        np.minimum(true_count, found_count) - right_count,
        true_count,
    )
    return ErrorSeconds(*(float(count @ lengths) for count in counts))


def _by_speaker(turns: Sequence[Turn]) -> list[list[Span]]:
    """When each speaker talks. Nobody talks twice at once, so their turns that overlap are one."""
    spans = defaultdict(list)
    for turn in turns:
        if not -math.inf < turn.start <= turn.end < math.inf:
            raise OptionError(f"a turn cannot run from {turn.start} to {turn.end} seconds")
        spans[turn.speaker].append((turn.start, turn.end))
    return [merge_spans(own) for own in spans.values()]


def _activity(speakers: Sequence[Sequence[Span]], borders: Floats) -> csr_array:
    """(speakers, intervals between borders): 1 where the speaker talks."""
    intervals = [
        [at for start, end in np.searchsorted(borders, spans).tolist() for at in range(start, end)]
        for spans in speakers
    ]
    columns = np.array([at for own in intervals for at in own], dtype=np.int64)
    row_starts = np.cumsum([0, *map(len, intervals)])
    shape = len(speakers), max(len(borders) - 1, 0)
    return csr_array((np.ones(len(columns)), columns, row_starts), shape=shape)
