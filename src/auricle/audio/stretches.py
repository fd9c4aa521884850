"""Treating some stretches of a stream apart from the rest, with fades at their edges."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from auricle.base.arrays import Floats
from auricle.base.clock import Span, merged_spans

_BLEEP_HZ, _BLEEP_LEVEL, _BLEEP_FADE_SECONDS = 1000, 0.04, 0.01
# A longer stretch is silent.
_LONGEST_BLEEP_SECONDS = 5.0


def weights(spans: Sequence[Span], times: Floats, fade: float) -> Floats:
    """For each of the ascending `times`, 1 within a span, falling to 0 over `fade` s outside it."""
    found = np.zeros(len(times), np.float32)
    for start, end in spans if len(times) else ():
        if start - fade < times[-1] and times[0] < end + fade:
            outside = np.maximum(start - times, times - end).clip(0, fade) / fade
            found = np.maximum(found, 0.5 + 0.5 * np.cos(np.pi * outside), dtype=np.float32)
    return found


def bleeped(blocks: Iterable[Floats], rate: int, spans: Sequence[Span]) -> Iterator[Floats]:
    """The (samples, channels) blocks with a soft tone in the `spans`, and nothing else there."""
    short = [(a, b) for a, b in merged_spans(spans) if b - a <= _LONGEST_BLEEP_SECONDS]
    done = 0
    for block in blocks:
        times = np.arange(done, done := done + len(block)) / rate
        gone, sounding = (weights(x, times, _BLEEP_FADE_SECONDS) for x in (spans, short))
        if gone.any():
            tone = _BLEEP_LEVEL * sounding * np.sin(2 * np.pi * _BLEEP_HZ * times)
            block = (block * (1 - gone)[:, None] + tone[:, None]).astype(np.float32)
        yield block
