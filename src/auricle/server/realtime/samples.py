"""A session's audio: from its bytes to 16 kHz frames, and where its turns start and stop."""

import math
from collections import deque
from collections.abc import Iterator

import av
import numpy as np

from auricle.audio.activity import FRAME, FRAME_SECONDS, Scanner
from auricle.audio.recording import as_floats
from auricle.audio.resampling import Resampler
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.server.realtime.settings import Format, TurnDetection

_G711, _G711_RATE = {"audio/pcmu": "pcm_mulaw", "audio/pcma": "pcm_alaw"}, 8000
# The detector takes 128 ms at a time, however the samples arrive. Under 96 ms of speech is a click.
_SCAN_SAMPLES, _FEWEST_FRAMES = 4 * FRAME, 3
START, STOP = "start", "stop"


class SampleDecoder:
    """Turns a stream's bytes, cut anywhere, into 16 kHz samples."""

    def __init__(self, format: Format) -> None:
        self._levels = _levels(_G711[format.type]) if format.type in _G711 else None
        self._resampler = Resampler(
            _G711_RATE if format.type in _G711 else format.rate, SAMPLE_RATE
        )
        self._odd = b""

    def push(self, data: bytes) -> Floats:
        """The next (samples,)."""
        if self._levels is not None:
            samples = self._levels[np.frombuffer(data, np.uint8)]
        else:
            data = self._odd + data
            samples = as_floats(np.frombuffer(data, "<i2", len(data) // 2))
            self._odd = data[2 * len(samples) :]
        resampled = self._resampler.push(samples) if len(samples) else []
        return np.concatenate([np.zeros(0, np.float32), *resampled])


def _levels(codec: str) -> Floats:
    """(256,): the sample that each byte stands for."""
    decoder = av.CodecContext.create(codec, "r")
    assert isinstance(decoder, av.AudioCodecContext)
    decoder.sample_rate, decoder.layout = _G711_RATE, av.AudioLayout("mono")
    return as_floats(decoder.decode(av.Packet(bytes(range(256))))[0].to_ndarray()[0])


class TurnDetector:
    """Finds turns by voice activity. `position` counts the session's samples that it has judged."""

    def __init__(self, scanner: Scanner, rules: TurnDetection, position: int) -> None:
        self._scanner, self._threshold, self.position = scanner, rules.threshold, position
        self._pause = max(_frames(rules.silence_duration_ms), 1)
        self._before = deque[Floats](maxlen=_frames(rules.prefix_padding_ms) + _FEWEST_FRAMES)
        self._unscanned: Floats = np.zeros(0, np.float32)
        self._speaking, self._run = False, 0

    def push(self, samples: Floats) -> Iterator[tuple[str | None, Floats]]:
        """Yield the samples of each turn, its first with `START` and its last with `STOP`."""
        held = np.concatenate([self._unscanned, samples])
        whole = len(held) - len(held) % _SCAN_SAMPLES
        self._unscanned = held[whole:]
        for chunk in held[:whole].reshape(-1, _SCAN_SAMPLES):
            scored = self._scanner.push(chunk)
            for frame, probability in zip(scored.frames, scored.speech_probs, strict=True):
                self.position += FRAME
                differs = (probability >= self._threshold) != self._speaking
                self._run = self._run + 1 if differs else 0
                self._before.append(frame)
                if self._run >= (self._pause if self._speaking else _FEWEST_FRAMES):
                    self._speaking, self._run = not self._speaking, 0
                    yield (START if self._speaking else STOP), self._taken()
                elif self._speaking:
                    yield None, self._taken()

    def cut(self) -> Floats:
        """End the turn here, and return the samples that have not been yielded."""
        self._before.append(rest := self._unscanned)
        self.position += len(rest)
        self._unscanned, self._speaking, self._run = rest[:0], False, 0
        return self._taken()

    def _taken(self) -> Floats:
        samples = np.concatenate(self._before)
        self._before.clear()
        return samples


def _frames(milliseconds: int) -> int:
    return math.ceil(milliseconds / 1000 / FRAME_SECONDS)
