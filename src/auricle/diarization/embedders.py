"""From the speech of one voice to a vector: by the timbre network, or by an outside model."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

from auricle.audio.levels import at_standard_level
from auricle.audio.spectra import SAMPLE_RATE, log_mel
from auricle.base.arrays import Floats, serial_blas, unit
from auricle.errors import ModelError
from auricle.models.cards import GRAPH_FILE, Card, model_folder
from auricle.runtime.sessions import Session

BANDS = 80
TIMBRE = "timbre"
# Less than this is repeated, as a model may pool over more frames than it would get.
_FEWEST_SAMPLES = SAMPLE_RATE // 2
_FRAME, _HOP, _FFT = 400, 160, 512


class Embedder:
    """`model` is a timbre network's folder, or an ONNX file in WeSpeaker's convention."""

    def __init__(self, model: Path | None = None, threads: int = 1) -> None:
        self._path = model_folder(model or TIMBRE)
        self.outside = not self._path.is_dir()
        if not self.outside:
            Card.load(self._path, TIMBRE)
            self._path /= GRAPH_FILE
        elif not self._path.is_file():
            raise ModelError(f"{self._path}: no such file")
        self._session = Session(self._path, threads)
        (self._input, shape), *others = self._session.input_shapes.items()
        if others or len(shape) != 3 or isinstance(shape[1], int):
            raise ModelError(
                f"{self._path}: a speaker model takes one input, (batch, any frames, bands)"
            )
        self._bands = shape[2] if isinstance(shape[2], int) else BANDS
        self(np.random.default_rng(0).standard_normal(SAMPLE_RATE, np.float32))

    def __call__(self, samples: Floats) -> Floats:
        """Of length one."""
        samples = np.resize(samples, max(len(samples), _FEWEST_SAMPLES))
        features = filterbanks(samples, self._bands) if self.outside else timbre_features(samples)
        try:
            vector = self._session.run(**{self._input: features[None]})[-1]
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ModelError(f"{self._path}: failed: {str(error).splitlines()[0]}") from error
        if vector.size != vector.shape[-1] or vector.size < 2 or not np.isfinite(vector).all():
            raise ModelError(f"{self._path}: its output is not one vector of finite numbers")
        return unit(vector.reshape(-1).astype(np.float32))

    def fingerprint(self) -> str:
        return fingerprint(self._path)


def fingerprint(graph: Path) -> str:
    with graph.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def timbre_features(samples: Floats) -> Floats:
    """(frames, 80): Whisper's, at the standard level."""
    return log_mel(at_standard_level(samples), BANDS, len(samples)).T


def filterbanks(samples: Floats, bands: int = BANDS) -> Floats:
    """(frames, bands) as WeSpeaker takes them: Kaldi's, with a Hamming window, less their mean."""
    scaled = at_standard_level(samples) * 32768
    frames = np.lib.stride_tricks.sliding_window_view(scaled, _FRAME)[::_HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames = frames - 0.97 * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    with serial_blas():
        powers = np.abs(np.fft.rfft(frames * np.hamming(_FRAME), _FFT)) ** 2 @ _kaldi_filters(bands)
    logs = np.log(np.maximum(powers, np.finfo(np.float32).eps))
    return np.asarray(logs - logs.mean(axis=0), np.float32)


@cache
def _kaldi_filters(bands: int) -> Floats:
    """(bins, bands): triangles on the mel scale, from 20 Hz up."""
    mels = np.log1p(np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE) / 700)
    edges, step = np.linspace(np.log1p(20 / 700), mels[-1], bands + 2, retstep=True)
    return np.asarray(np.maximum(1 - np.abs(mels[:, None] - edges[1:-1]) / step, 0))
