"""Changing the sample rate of a stream."""

from collections.abc import Iterable, Iterator
from itertools import chain, tee
from operator import itemgetter

import av
import numpy as np

from auricle.base.arrays import Floats


class Resampler:
    """Of a mono stream, without delay or seams."""

    def __init__(self, rate: int, new_rate: int) -> None:
        self._rate, self._inner = rate, av.AudioResampler("flt", "mono", new_rate)

    def push(self, block: Floats | None) -> list[Floats]:
        """None ends the stream."""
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
    resampler = Resampler(rate, new_rate)
    for block in chain(blocks, [None]):
        yield from resampler.push(block)


def resample_each(
    blocks: Iterable[Floats], channels: int, rate: int, new_rate: int
) -> Iterator[Floats]:
    streams = [
        resample(map(itemgetter((..., channel)), copy), rate, new_rate)
        for channel, copy in enumerate(tee(blocks, channels))
    ]
    return (np.stack(parts, axis=1) for parts in zip(*streams, strict=True))
