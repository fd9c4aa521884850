"""From labelled steps of 80 ms to turns."""

from collections.abc import Iterable, Sequence

import numpy as np

from auricle.base.arrays import Ints
from auricle.diarization.spans import Span
from auricle.transcript import Turn

NOBODY = -1
# A breath or a hesitation does not end a turn.
_LONGEST_PAUSE_IN_TURN, _TOUCHING_SECONDS = 0.75, 0.2


def to_turns(
    spans: Sequence[Span], labels: Ints, pause: float = _LONGEST_PAUSE_IN_TURN
) -> list[Turn]:
    """Turns from a label for each step, joined across short pauses."""
    times = np.concatenate([span.times for span in spans]).round(3)
    breaks = (np.diff(labels) != 0) | (times[1:, 0] - times[:-1, 1] > pause)
    firsts = np.flatnonzero(np.r_[True, breaks])
    return [
        Turn(float(times[first, 0]), float(times[end - 1, 1]), str(labels[first]))
        for first, end in zip(firsts, [*firsts[1:], len(times)], strict=True)
        if labels[first] != NOBODY
    ]


def with_overlap(spans: Sequence[Span], turns: Iterable[Turn], second: Ints) -> list[Turn]:
    """`turns` with those of the second speakers. One person's turns never overlap or touch."""
    joined: list[Turn] = []
    for turn in sorted([*turns, *to_turns(spans, second)], key=lambda x: (x.speaker, x.start)):
        if (
            joined
            and joined[-1].speaker == turn.speaker
            and turn.start <= joined[-1].end + _TOUCHING_SECONDS
        ):
            last = joined.pop()
            turn = Turn(last.start, max(last.end, turn.end), turn.speaker)
        joined.append(turn)
    return sorted(joined, key=lambda turn: turn.start)


def provisional_turns(spans: Sequence[Span], threshold: float) -> list[Turn]:
    """Turns before clustering: a new speaker wherever neighbours' cosine is under `threshold`."""
    vectors = np.array([span.vector for span in spans])
    changes = (vectors[1:] * vectors[:-1]).sum(axis=1) < threshold
    return to_turns(spans, np.r_[0, changes.cumsum()].repeat([len(span.times) for span in spans]))
