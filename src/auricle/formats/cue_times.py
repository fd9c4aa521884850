"""When subtitle cues come and go."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from auricle.formats.cue_words import CueWord

SHORTEST_SECONDS = 0.501
"""No cue is up for less: half a second, even after a player's rounding."""


class Border(NamedTuple):
    """Where one cue could give way to the next."""

    time: float
    silence: float
    """How long nobody has spoken by then. Below 0 where words on both sides overlap."""


def borders(words: Sequence[CueWord], duration: float) -> list[Border]:
    """The places where a cue could start: before each word, and at the end of the recording."""
    ends = list(accumulate((word.end for word in words), max, initial=0.0))
    starts = list(accumulate((word.start for word in reversed(words)), min))[::-1]
    found = []
    for index, (end, start) in enumerate(zip(ends, starts, strict=False)):
        time = start
        if index and start < end:  # Each word keeps at least its middle within its own cue.
            time = min(max((start + end) / 2, words[index - 1].middle), words[index].middle)
        found.append(Border(time, start - end))
    last = max(duration, ends[-1])
    return [*found, Border(last, last - ends[-1])]


def starts(chosen: Sequence[Border]) -> list[float]:
    """The start in seconds of the cue after each border but the last, so that none is too short.

    A short cue first takes the silence before it, and then equally from its neighbours.
    """
    shortest = round(1000 * SHORTEST_SECONDS)
    times = [round(1000 * border.time) for border in chosen]
    for index in reversed(range(len(chosen) - 1)):
        earliest = times[index] - round(1000 * max(chosen[index].silence, 0))
        times[index] = max(earliest, min(times[index], times[index + 1] - shortest))
    # The nearest times that lie far enough apart: isotonic regression, by pooling neighbours.
    pools: list[tuple[int, int]] = []
    for index, time in enumerate(times[:-1]):
        total, count = time - index * shortest, 1
        while pools and pools[-1][0] * count > total * pools[-1][1]:
            earlier_total, earlier_count = pools.pop()
            total, count = total + earlier_total, count + earlier_count
        pools.append((total, count))
    levels = [max(total // count, 0) for total, count in pools for _ in range(count)]
    return [(level + index * shortest) / 1000 for index, level in enumerate(levels)]
