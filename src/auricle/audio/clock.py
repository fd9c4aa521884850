"""Aligning decoded samples with the container's timestamps, which are what players show.

A frame's *lag* is its timestamp less the time that its samples would have if they were simply
counted. Lags that scatter are jitter, and change nothing. A lasting step up is a gap, and gets
silence. A slope is a clock that runs at another speed, and the samples are stretched to follow it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from auricle.audio.blocks import BLOCK_SECONDS, Block
from auricle.audio.resampling import resample_each
from auricle.base.arrays import Bools, Floats
from auricle.errors import Warnings

DAMAGED = "damaged or incomplete; what is missing is taken as silence"
"""The warning for a recording with gaps."""
# Smaller lags are rounding and codec delay. Once samples had to be stretched they follow closely,
# so that the pitch stays even.
TOLERANCE, _CLOSE_TOLERANCE = 0.05, 0.005
# A larger step, back or forward, is a clock that was set anew.
LONGEST_OVERLAP, LONGEST_GAP = 0.5, 3600.0
# Speech that is sped up or slowed down by more than this is no longer understood.
_MOST_STRETCH = 1.35
# Stretching needs some samples to work on; what a shorter piece leaves is made up by the next.
_SHORTEST_STRETCHED = 0.1


@dataclass(frozen=True)
class TimedBlock:
    """A block, with the timing of each of the codec's frames that it was joined from."""

    block: Block
    starts: Floats
    """Each frame's place in the track, in seconds of samples."""
    lags: Floats
    """Each frame's timestamp less its start, in seconds."""
    after_loss: Bools
    """Which frames follow a packet that could not be decoded."""


class Clock:
    """The container's clock in one track, with the corrections that were made so far."""

    def __init__(self, warnings: Warnings) -> None:
        self._warnings = warnings
        self._steps = 0.0
        """The part of the lag that gaps and resets explain."""
        self._stretched = 0.0
        """The part that stretching has made up for."""
        self._tolerance = TOLERANCE
        self._starts: Floats = np.zeros(0)
        self._lags: Floats = np.zeros(0)
        """The lags of the last block's frames, less the steps."""

    def follow(self, blocks: Iterable[TimedBlock]) -> Iterator[Block]:
        """Yield the blocks with silence in their gaps, and stretched where the clock drifts."""
        for now, following in pairwise(chain(blocks, [None])):
            assert now is not None
            yield from self._aligned(now, following)

    def _aligned(self, now: TimedBlock, following: TimedBlock | None) -> Iterator[Block]:
        """Correct one block, judged together with the frames before and after it."""
        ahead = [now, following] if following else [now]
        starts = np.concatenate([self._starts, *(x.starts for x in ahead)])
        lags = np.concatenate([self._lags, *(x.lags - self._steps for x in ahead)])
        first, last = len(self._starts), len(self._starts) + len(now.starts)
        if np.abs(lags - self._stretched).max() <= self._tolerance and not now.after_loss.any():
            self._starts, self._lags = starts[first:last], lags[first:last]
            yield now.block
            return
        gaps = self._take_out_steps(lags, first, now.after_loss)
        self._starts, self._lags = starts[first:last], lags[first:last].copy()
        self._take_out_steps(lags, last, following.after_loss if following else None, keep=False)
        block = now.block
        seconds = len(block.samples) / block.rate
        lag, jitter = _trend(starts, lags, starts[min(last, len(starts) - 1)])
        stretch = self._stretch(lag - self._stretched, jitter, seconds)
        if stretch > _MOST_STRETCH:
            gaps[len(now.starts)], stretch = (stretch - 1) * seconds, 1.0
        places = [*np.rint((now.starts - now.starts[0]) * block.rate), len(block.samples)]
        for start, end in pairwise(sorted({0, *gaps, len(now.starts)})):
            yield from _silence(gaps.get(start, 0.0), block)
            samples = block.samples[int(places[start]) : int(places[end])]
            yield replace(block, samples=_stretched(samples, stretch))
        yield from _silence(gaps.get(len(now.starts), 0.0), block)

    def _take_out_steps(
        self, lags: Floats, first: int, after_loss: Bools | None, *, keep: bool = True
    ) -> dict[int, float]:
        """Remove lasting steps from the `lags` of one block's frames, which begin at `first`.

        Returns the seconds of silence before each frame that follows a gap.
        """
        gaps: dict[int, float] = {}
        if after_loss is None:
            return gaps
        least = np.where(after_loss, _CLOSE_TOLERANCE, TOLERANCE)
        steps = np.diff(lags, prepend=0.0)[first : first + len(after_loss)]
        for frame in np.flatnonzero(np.abs(steps) > least).tolist():
            index, step = first + frame, float(steps[frame])
            before, after = lags[:index] if index else np.zeros(1), lags[index:]
            # The nearest frames decide. Jitter comes back within them, and a step does not.
            reach = max(len(after_loss) // 2, 8)
            before, after = before[-reach:], after[:reach]
            is_gap = after.min() - before.max() > least[frame]
            is_reset = before.min() - after.max() > (LONGEST_OVERLAP if index else TOLERANCE)
            if not (is_gap or is_reset):
                continue
            lags[index:] -= step
            self._steps += step * keep
            if keep and is_gap and step <= LONGEST_GAP:
                gaps[frame] = step
                if index:  # Otherwise the track just starts after the picture.
                    self._warnings.add(DAMAGED)
        return gaps

    def _stretch(self, lag: float, jitter: float, seconds: float) -> float:
        """By what factor to lengthen a block so that it ends on the clock."""
        if abs(lag) <= self._tolerance + jitter or seconds < _SHORTEST_STRETCHED:
            return 1.0
        stretch = 1 + lag / seconds
        if stretch < 1 / _MOST_STRETCH:
            if lag < -LONGEST_OVERLAP:
                self._stretched += lag
                self._warnings.add(
                    "its timestamps are far too slow for its samples; times follow the samples"
                )
                return 1.0
            stretch = 1 / _MOST_STRETCH
        elif lag > LONGEST_GAP:
            self._stretched += lag
            return 1.0
        self._stretched += (stretch - 1) * seconds
        self._tolerance = _CLOSE_TOLERANCE
        self._warnings.add(
            "its timestamps run faster or slower than its samples; the audio is fitted to them"
        )
        return stretch


def _trend(starts: Floats, lags: Floats, time: float) -> tuple[float, float]:
    """The lag at `time` by a line through two medians, and how far jitter may have moved that."""
    if (half := len(starts) // 2) < 2:
        return float(lags[-1]), 0.0
    early, late = np.median(starts[:half]), np.median(starts[half:])
    lag = np.median(lags[:half])
    slope = (np.median(lags[half:]) - lag) / (late - early)
    scatter = np.median(np.abs(lags - lag - slope * (starts - early)))
    return float(lag + slope * (time - early)), 3 * float(scatter)


def _stretched(samples: Floats, stretch: float) -> Floats:
    length = round(len(samples) * stretch)
    if length == len(samples):
        return samples
    # With the two lengths as the rates, the result has just that length.
    parts = resample_each([samples], samples.shape[1], len(samples), length)
    return np.concatenate([samples[:0], *parts])


def _silence(seconds: float, like: Block) -> Iterator[Block]:
    total, step = round(seconds * like.rate), BLOCK_SECONDS * like.rate
    for start in range(0, total, step):
        shape = (min(step, total - start), like.samples.shape[1])
        yield replace(like, samples=np.zeros(shape, np.float32))
