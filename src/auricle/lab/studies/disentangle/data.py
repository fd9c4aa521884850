"""What every arm trains and is scored on. None of it depends on the seed."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.errors import OptionError
from auricle.lab import augment, fingerprints
from auricle.lab.corpora import librispeech
from auricle.lab.corpora.clips import Clip, load_clips
from auricle.lab.corpora.folders import audio_files, part_of
from auricle.lab.corpora.labelled.items import Item, Parts, clips_of
from auricle.lab.corpora.transcribed import read_transcribed
from auricle.lab.studies.disentangle.mixtures import Mixture, from_librimix, mixed
from auricle.lab.studies.disentangle.plan import CONDITIONS, Settings, WhisperSettings
from auricle.lab.tasks.recogniser.data import Utterances, Vocabulary

TRAINING_CHANNELS = 16
_LIBRIMIX_FOLDER = "Libri2Mix/wav16k/max"
_LIBRIMIX = {"train": "train-100", "valid": "dev", "unseen": "test"}
_COLOUR, _SNRS = 6.0, (10, 30)
_LONGEST = 13.5 * SAMPLE_RATE  # Two such clips and a pause fit Whisper's 30 s.


class ThroughChannels(Utterances):
    """Clip n passes through channel `channels[n]`: a filter and a stationary noise of its own.

    A channel's gain is not drawn, as the front end takes any gain out.
    """

    def __init__(
        self, items: Sequence[Item], vocabulary: Vocabulary, seconds: float, channels: Sequence[int]
    ) -> None:
        super().__init__(items, vocabulary, seconds)
        self.channels = np.array(channels)

    def samples(self, number: int, speed: float = 1.0) -> Floats:
        """The samples of one clip at that speed, through its channel."""
        rng = np.random.default_rng(self.channels[number])
        line, hum = (augment.Channel.draw(rng, None, _COLOUR) for _ in range(2))
        samples = line.apply(self.clips[number].samples(), speed)
        white = np.random.default_rng([1, number]).standard_normal(len(samples), np.float32)
        noise = hum.apply(white)[: len(samples)]
        noise *= samples.std() / noise.std() * augment.gain(-rng.uniform(*_SNRS))
        return samples + noise


class Data:
    """The corpus and the noise below `root`, as batches for recognition and as mixtures."""

    def __init__(self, root: Path, settings: Settings) -> None:
        self._root, self._settings = root, settings
        if isinstance(settings, WhisperSettings):
            parts = _for_fine_tuning(root, settings)
        else:
            parts = read_transcribed(root / settings.corpus)
        self._parts = parts
        if not parts.test:
            raise OptionError(f"{root / settings.corpus}: has no test part")
        self._noise_files = audio_files(root / "noise")
        self.vocabulary = Vocabulary([item.label for item in parts.train], settings.pieces)
        self.train = Utterances(parts.train, self.vocabulary, settings.batch_seconds)
        self.valid = self._utterances(parts.valid)
        names = [
            librispeech.subset_of(x.path) if settings.corpus == "librispeech" else ""
            for x in parts.test
        ]
        self.tests = {
            name: self._utterances([x for x, n in zip(parts.test, names, strict=True) if n == name])
            for name in sorted(set(names))
        }
        self.probed = self._utterances(parts.test[:: -(-len(parts.test) // settings.probed)])

    def fingerprints(self) -> fingerprints.Fingerprints:
        """A digest of each source of data."""
        librimix = self._root / _LIBRIMIX_FOLDER
        return {
            "clips": fingerprints.of_parts(self._parts),
            "noise": fingerprints.of_files(self._noise_files),
            "data in Libri2Mix": fingerprints.of_folder(librimix) if librimix.is_dir() else None,
        }

    @cached_property
    def train_through_channels(self) -> ThroughChannels:
        """The training clips, each through one of the training channels in turn."""
        items, seconds = self._parts.train, self._settings.batch_seconds
        channels = [number % TRAINING_CHANNELS for number in range(len(items))]
        return ThroughChannels(items, self.vocabulary, seconds, channels)

    @cached_property
    def probed_through_channels(self) -> ThroughChannels:
        """Each probed clip through every one of some channels that no arm trained on."""
        items, count = self.probed.items, self._settings.channels
        channels = [TRAINING_CHANNELS + channel for channel in range(count) for _ in items]
        return ThroughChannels([*items] * count, self.vocabulary, 60, channels)

    @cached_property
    def mixtures(self) -> dict[str, dict[str, list[Mixture]]]:
        """The mixtures by condition and part. `seen` has the training speakers, as in the paper."""
        parts, sizes = self._parts, self._settings.mixing
        librimix, found = self._root / _LIBRIMIX_FOLDER, {}
        for number, condition in enumerate(CONDITIONS):
            rng = np.random.default_rng(number)
            found[condition] = {
                name: from_librimix(librimix / _LIBRIMIX[name], count)
                if condition == "4.0" and name in _LIBRIMIX and librimix.is_dir()
                else mixed(
                    rng,
                    items,
                    self._noises(name in ("seen", "unseen")),
                    condition,
                    count,
                )
                for name, items, count in (
                    ("train", parts.train, sizes.train),
                    ("valid", parts.valid, sizes.valid),
                    ("seen", parts.train, sizes.valid),
                    ("unseen", parts.test, sizes.test),
                )
            }
        return found

    def _noises(self, test: bool) -> list[Clip]:
        return load_clips(part_of(self._noise_files, tuning=test), mark_speech=False)

    def _utterances(self, items: Sequence[Item]) -> Utterances:
        batches = 4 if isinstance(self._settings, WhisperSettings) else 1  # It decodes faster so.
        return Utterances(items, self.vocabulary, batches * self._settings.batch_seconds)


def _for_fine_tuning(root: Path, settings: WhisperSettings) -> Parts:
    """The development parts are trained on too, but for every twentieth speaker."""
    found = []
    for name in (settings.corpus, settings.test_corpus):
        if not (items := librispeech.items(root / name)):
            raise OptionError(f"{root / name}: holds no LibriSpeech clips with texts")
        pairs = zip(items, clips_of(items), strict=True)
        found.append([x for x, clip in pairs if len(clip.stored) <= _LONGEST][:: settings.every])
    known, unknown = [x for x in found[0] if x.part != "test"], found[1]
    speakers = sorted({item.speaker for item in known})
    aside = speakers[:: max(min(20, len(speakers) // 2), 1)]
    valid = [item for item in known if item.speaker in aside]
    return Parts([item for item in known if item.speaker not in aside], valid, unknown)
