"""Training batches and test recordings. Both depend on the seed alone, so arms share them."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from auricle.audio.recording import read_audio
from auricle.audio.spectra import SAMPLE_RATE
from auricle.errors import OptionError
from auricle.lab.corpora.clips import load_clips
from auricle.lab.corpora.folders import audio_files, part_of
from auricle.lab.corpora.pool import Pool
from auricle.lab.studies.positions.plan import Settings
from auricle.nn.enhancement import noise_at

SPEECH, NOISE, TEST_SPEECH = "librispeech", "noise", "librispeech-test-clean"
_TRAINING_SNRS = range(-10, 21)


class Data:
    """The study's speech and noise. Every sixth noise, and a folder of voices, is for the tests."""

    def __init__(self, root: Path, settings: Settings) -> None:
        self._settings = settings
        self._speech_files, self._noise_files, self._test_files = (
            audio_files(root / name) for name in (SPEECH, NOISE, TEST_SPEECH)
        )
        if len(self._noise_files) < 2:
            raise OptionError(f"{root / NOISE}: needs two recordings, one to train and one to test")

    def batch(self, seed: int, step: int, seconds: int) -> tuple[Tensor, Tensor]:
        """A step's speech and noise, each (clips, samples). Longer clips make smaller batches."""
        rng = np.random.default_rng([seed, 0, step])
        count, length = max(self._settings.batch // seconds, 1), seconds * SAMPLE_RATE
        speech, noise = (
            torch.from_numpy(np.stack([pool.stretch(rng, length, overhang) for _ in range(count)]))
            for pool, overhang in zip(self._training, (0, None), strict=True)
        )
        snrs = torch.tensor(rng.choice(_TRAINING_SNRS, count), dtype=torch.float32)
        return speech, noise_at(speech, noise, snrs)

    def test(self, seed: int) -> tuple[Tensor, Tensor]:
        """Clean and noisy recordings of the greatest test length, from which all others are cut."""
        settings, rng = self._settings, np.random.default_rng([seed, 1])
        length, voices = max(settings.lengths) * SAMPLE_RATE, []
        for first in rng.integers(len(self._test_files), size=settings.recordings):
            voice = np.zeros(0, np.float32)
            for path in self._test_files[first:] + self._test_files[:first]:
                voice = np.concatenate([voice, read_audio(path)])
                if len(voice) >= length:
                    break
            voices.append(np.resize(voice, length) / np.abs(voice).max())
        speech = torch.from_numpy(np.stack(voices))
        noise = torch.from_numpy(np.stack([self._test_noise.stretch(rng, length) for _ in voices]))
        snrs = torch.tensor(np.resize(settings.snrs, len(voices)), dtype=torch.float32)
        return speech, speech + noise_at(speech, noise, snrs)

    @cached_property
    def _training(self) -> tuple[Pool, Pool]:
        files, most = self._speech_files, self._settings.speech_files
        speech = load_clips(files[:: -(-len(files) // (most or len(files)))], mark_speech=False)
        noises = load_clips(part_of(self._noise_files, tuning=False), mark_speech=False)
        return (
            Pool(speech, [len(clip.stored) for clip in speech]),
            Pool(noises, [len(clip.stored) ** 0.5 for clip in noises]),
        )

    @cached_property
    def _test_noise(self) -> Pool:
        """The longer recordings, as a short one that is looped would reward a long memory."""
        noises = load_clips(part_of(self._noise_files, tuning=True), mark_speech=False)
        least = max(self._settings.lengths) * SAMPLE_RATE // 2
        noises = [clip for clip in noises if len(clip.stored) >= least] or noises
        return Pool(noises, [1.0] * len(noises))
