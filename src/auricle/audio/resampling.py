"""Changing the sample rate of a stream."""

from collections.abc import Iterable, Iterator
from itertools import chain, tee
from operator import itemgetter

import av
import numpy as np

from auricle.base.arrays import Floats


class Resampler:
    """Resamples a mono stream block by block, without delay or seams."""

    def __init__(self, rate: int, new_rate: int) -> None:
        self._rate, self._inner = rate, av.AudioResampler("flt", "mono", new_rate)

    def push(self, block: Floats | None) -> list[Floats]:
        """Take the next (samples,), or None at the end, and return the blocks that are ready."""
        frame = None
        if block is not None:
            if not len(block):
                return []
            frame = av.AudioFrame.from_ndarray(
                np.asarray(block, np.float32, "C")[None], "flt", "mono"
            )
            frame.sample_rate = self._rate
        return [np.asarray(out.to_ndarray()[0]) for out in self._inner.resample(frame)]


def resample(blocks: Iterable[Floats], rate: int, new_rate: int) -> Iterator[Floats]:
    """Resample a whole stream of mono blocks from `rate` to `new_rate` Hz."""
    resampler = Resampler(rate, new_rate)
    for block in chain(blocks, [None]):
        yield from resampler.push(block)


def resample_each(
    blocks: Iterable[Floats], channels: int, rate: int, new_rate: int
) -> Iterator[Floats]:
    """Resample a stream of (samples, channels) blocks, each channel on its own."""
    streams = [
        resample(map(itemgetter((..., channel)), copy), rate, new_rate)
        for channel, copy in enumerate(tee(blocks, channels))
    ]
    return (np.stack(parts, axis=1) for parts in zip(*streams, strict=True))
