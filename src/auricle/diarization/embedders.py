"""Speaker embedders: our timbre network, or any ONNX model in WeSpeaker's convention."""

from concurrent.futures import CancelledError
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from auricle.audio.levels import at_standard_level
from auricle.audio.spectra import SAMPLE_RATE, log_mel
from auricle.base.arrays import Floats, serial_blas, unit
from auricle.diarization.calibration import Calibration, read_calibration
from auricle.errors import ModelError
from auricle.models.cards import GRAPH_FILE, Card, graph_fingerprint, model_folder
from auricle.options import PathLike
from auricle.runtime.sessions import Session
from auricle.runtime.workers import Job

BANDS = 80
TIMBRE = "timbre"
# Less than this is repeated, as a model may pool over more frames than it would get.
_FEWEST_SAMPLES = SAMPLE_RATE // 2
_FRAME, _HOP, _FFT = 400, 160, 512


class OnnxEmbedder:
    """A `SpeakerEmbedder` whose graph takes (1, frames, bands) and gives the embedding last.

    With a `card` it is a timbre network. Without, it gets Kaldi's filter banks and the shipped
    model's thresholds.
    """

    def __init__(self, graph: Path, card: Card | None, threads: int = 1) -> None:
        self._path, self._is_timbre = graph, card is not None
        self.calibration = read_calibration(Calibration, TIMBRE, card)
        self._session = Session(graph, threads)
        (self._input, shape), *others = self._session.input_shapes.items()
        if others or len(shape) != 3 or isinstance(shape[1], int):
            raise ModelError(
                f"{graph}: a speaker model takes one input, (batch, any frames, bands)"
            )
        self._bands = shape[2] if isinstance(shape[2], int) else BANDS
        self.embed(np.random.default_rng(0).standard_normal(SAMPLE_RATE, np.float32), Job(threads))

    @cached_property
    def fingerprint(self) -> str:
        """Names the graph, and which features it gets."""
        return f"{TIMBRE if self._is_timbre else 'outside'} {graph_fingerprint(self._path)}"

    def embed(self, samples: Floats, job: Job) -> Floats:
        """An embedding of length one. Raises `ModelError` if the graph gives anything else."""
        samples = np.resize(samples, max(len(samples), _FEWEST_SAMPLES))
        features = (
            timbre_features(samples) if self._is_timbre else filterbanks(samples, self._bands)
        )
        try:
            vector = self._session.run(job, **{self._input: features[None]})[-1]
        except CancelledError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ModelError(f"{self._path}: failed: {str(error).splitlines()[0]}") from error
        if vector.size != vector.shape[-1] or vector.size < 2 or not np.isfinite(vector).all():
            raise ModelError(f"{self._path}: its output is not one vector of finite numbers")
        return unit(vector.reshape(-1).astype(np.float32))


def open_embedder(model: PathLike | None = None, threads: int = 1) -> OnnxEmbedder:
    """Open a timbre network's folder, an ONNX file, or by default the shipped network."""
    path = model_folder(model or TIMBRE)
    if path.is_dir():
        return OnnxEmbedder(path / GRAPH_FILE, Card.load(path, TIMBRE), threads)
    if not path.is_file():
        raise ModelError(f"{path}: no such file")
    return OnnxEmbedder(path, None, threads)


def timbre_features(samples: Floats) -> Floats:
    """The timbre network's input: (frames of 10 ms, 80) log-mel bands at the standard level."""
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
