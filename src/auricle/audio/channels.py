"""A call with one person on each channel, as a recording for each of them."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np

from auricle.audio.activity import FRAME
from auricle.audio.recording import Recording
from auricle.audio.resampling import resample_each
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats, equal_blocks, smooth

_BLOCK_FRAMES = 320
_BINS = slice(6, 110)  # 200 to 3,400 Hz, which every line carries.
_NEARBY_FRAMES = 15  # Half a second.
# A channel is a leak if its spectrum correlates with another's above `_LEAK_ABOVE` and it has less
# than `_WEAKER` of that one's power. Above `_COPY_ABOVE` it is a copy, even at the same power.
_LEAK_ABOVE, _COPY_ABOVE, _WEAKER = 0.6, 0.98, 0.5


@contextmanager
def separate(recording: Recording) -> Iterator[list[Iterator[Floats]]]:
    """Give a stream of 16 kHz blocks for each channel, silent where it only repeats another.

    The input may be a pipe, and one side may be silent for an hour, so the channels wait in
    temporary files and not in memory.
    """
    rate, count = recording.layout()
    centred = (block - block.mean(axis=0) for block in recording.unmixed())
    blocks = resample_each(centred, count, rate, SAMPLE_RATE)
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(count)]
        for block in equal_blocks(blocks, _BLOCK_FRAMES * FRAME):
            for file, channel in zip(files, without_leaks(block.T), strict=True):
                file.write(channel.astype(np.float32).tobytes())
        yield [_read_back(file) for file in files]


def without_leaks(channels: Floats) -> Floats:
    """Silence what a microphone picks up of another's speaker, or the words would come twice.

    The input and the result are (channels, samples) at 16 kHz. A leak is weaker than its source and
    its spectrum moves with it. A second voice's does not.
    """
    count, length = channels.shape
    frames = np.pad(channels, ((0, 0), (0, -length % FRAME))).reshape(count, -1, FRAME)
    sizes = np.abs(np.fft.rfft(frames * np.hanning(FRAME)))[..., _BINS]
    powers, shapes = _local_mean((sizes**2).sum(axis=2).T).T, np.sqrt(sizes)
    shapes -= np.stack([_local_mean(shape) for shape in shapes])
    spreads = _local_mean((shapes**2).sum(axis=2).T).T
    kept = np.ones(powers.shape)
    for source, leak in np.argwhere(~np.eye(count, dtype=bool)):
        together = _local_mean((shapes[source] * shapes[leak]).sum(axis=1))
        alike = together / np.sqrt(spreads[source] * spreads[leak] + 1e-40)
        weaker = powers[leak] < _WEAKER * powers[source]
        copy = (alike > _COPY_ABOVE) & (source < leak) & (powers[source] >= _WEAKER * powers[leak])
        kept[leak, (weaker & (alike > _LEAK_ABOVE)) | copy] = 0
    middles = (np.arange(frames.shape[1]) + 0.5) * FRAME
    return np.asarray(channels * [np.interp(np.arange(length), middles, row) for row in kept])


def _local_mean(values: Floats) -> Floats:
    """The mean over half a second, along the first axis."""
    return np.apply_along_axis(smooth, 0, values, _NEARBY_FRAMES)


def _read_back(file: IO[bytes]) -> Iterator[Floats]:
    file.seek(0)
    while content := file.read(4 * _BLOCK_FRAMES * FRAME):
        yield np.frombuffer(content, np.float32)
