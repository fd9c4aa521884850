"""Speech and noise for a denoiser to learn from, mixed on the fly."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat
from scipy import fft
from torch.utils.data import Dataset

from auricle.audio.levels import loudness
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.lab.augment import KNOTS, Channel, draw_room, gain
from auricle.lab.corpora.clips import Clip
from auricle.lab.corpora.material import Material
from auricle.lab.corpora.pool import Pool
from auricle.lab.vocal_effort import overdriven, raised, whispered, without_background

# Steps of a twentieth keep the lengths of the transforms smooth.
_SPEECH_SPEEDS = (0.8, 0.9, 0.9, 1.0, 1.0, 1.0, 1.0, 1.05, 1.1, 1.2)
_NOISE_SPEEDS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.0, 1.0, 1.1, 1.2, 1.4)
_OCTAVES = np.log2(np.maximum(KNOTS, 50) / 1000)
# Clips are stored at full scale, so a stretch quieter than this is a pause, not a soft voice.
_SOFTEST_SPEECH = 0.04
# People shout from a distance, so a shout gets a room more often.
_SHOUT_IN_ROOM = 0.4
_VOICE, _NOISE = 0, 1
_RECENT = 400


@dataclass(frozen=True)
class Mixing:
    """How speech and noise are mixed. `snr` is a range in dB, and shares are probabilities."""

    snr: tuple[float, float] = (-4.0, 28.0)
    change: NonNegativeFloat = 0.3
    """An example holds two scenes, with another voice and another noise in each."""
    no_noise: NonNegativeFloat = 0.06
    no_speech: NonNegativeFloat = 0.02
    second_noise: NonNegativeFloat = 0.4
    babble: NonNegativeFloat = 0.2
    coloured: NonNegativeFloat = 0.15
    room: NonNegativeFloat = 0.12
    """The reflections count as speech: the model removes noise and leaves the room."""
    narrow: NonNegativeFloat = 0.06
    """Both are cut off as by a lower sample rate."""
    raised: NonNegativeFloat = 0.12
    """The voice is made high and loud, as a child's or a shout."""
    whispered: NonNegativeFloat = 0.04
    overdriven: NonNegativeFloat = 0.06
    faint: NonNegativeFloat = 0.08
    """Before or after some moment, the speech is up to 25 dB softer."""
    low_cut: NonNegativeFloat = 0.05
    """Both lose what lies under 200 to 500 Hz, as on a telephone."""
    colour_db: NonNegativeFloat = 3.0
    uses: PositiveFloat = 2.5
    """Examples for each voice, and for each noise, that is made."""
    corpus_weights: Mapping[str, float] = field(default_factory=dict)
    """How much more often than by their length the voices of a corpus are drawn."""
    with_background: tuple[str, ...] = ()
    """Corpora whose clips have a steady background, which is taken out first."""


class Mixtures(Dataset[Floats]):
    """Examples of shape (2, length), speech and noise. Each depends on its number and the seed."""

    def __init__(
        self, material: Material, mixing: Mixing, length: int, seed: int, count: int
    ) -> None:
        self._mixing, self._rooms = mixing, material.rooms
        self._length, self._seed, self._count = length, seed, count
        clips: list[Clip] = []
        weights: list[float] = []
        for name, own in material.voices.items():
            lengths = np.array([len(clip.stored) for clip in own])
            weight = mixing.corpus_weights.get(corpus := name.partition("/")[0], 1.0)
            clips += map(_cleaned, own) if corpus in mixing.with_background else own
            weights += list(weight * lengths / lengths.sum() ** 0.4)
        self._speech = Pool(clips, weights)
        # The power keeps a few long recordings from crowding out many short ones.
        self._noises = Pool(material.noises, [len(n.stored) ** 0.7 for n in material.noises])
        self._made: tuple[dict[int, Floats], dict[int, Floats]] = ({}, {})

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> Floats:
        rng, length = np.random.default_rng([self._seed, 2, number]), self._length
        pair = self._scene(rng, number)
        if rng.random() < self._mixing.change:
            cut = int(length * rng.uniform(0.1, 0.9))
            pair[:, cut:] = self._scene(rng, int(number + rng.integers(1, _RECENT)))[:, :-cut]
        if rng.random() < self._mixing.narrow:
            kept = int(length * rng.choice([3600, 4000, 4000, 5500, 7000]) / SAMPLE_RATE)
            pair = fft.irfft(fft.rfft(pair)[:, :kept], length)
        (rng,) = rng.spawn(1)
        if rng.random() < self._mixing.faint:
            pair = _partly_faint(rng, pair)
        if rng.random() < self._mixing.low_cut:
            hertz, corner = fft.rfftfreq(length, 1 / SAMPLE_RATE), rng.uniform(200, 500)
            response = np.interp(hertz, [corner / 2, corner], [0, 1]).astype(np.float32)
            pair = fft.irfft(fft.rfft(pair) * response, length)
        return pair

    def _scene(self, rng: Generator, number: int) -> Floats:
        mixing, pair = self._mixing, np.zeros((2, self._length), np.float32)
        noisy = rng.random() >= mixing.no_noise
        if not noisy or rng.random() >= mixing.no_speech:
            pair[0] = self._source(_VOICE, rng, number)
        if noisy:
            levels = np.array([1.0, gain(-rng.uniform(0, 15))])
            levels = levels[: 1 + (rng.random() < mixing.second_noise)]
            for level in levels / np.linalg.norm(levels) * gain(-rng.uniform(*mixing.snr)):
                noise = self._source(_NOISE, rng, number)[:: rng.choice([1, 1, 1, -1])]
                pair[1] += np.float32(level) * noise
        return pair * gain(rng.uniform(-28, -20))

    def _source(self, kind: int, rng: Generator, number: int) -> Floats:
        """A voice or a noise. Making one takes long, so each serves several nearby examples."""
        key, made = int(number / self._mixing.uses + rng.integers(_RECENT)), self._made[kind]
        if key not in made:
            make = self._voice if kind == _VOICE else self._noise
            made[key] = make(np.random.default_rng([self._seed, kind, key]), self._length)
            if len(made) > 3 * _RECENT:
                del made[min(made)]
        return made[key]

    def _voice(self, rng: Generator, length: int) -> Floats:
        """Speech whose level while it is active is about one."""
        speed = float(rng.choice(_SPEECH_SPEEDS))
        needed = round(length * speed) + 1
        samples = self._speech.stretch(rng, needed, overhang=min(needed // 4, SAMPLE_RATE // 2))
        mixing, before, (effort,) = self._mixing, loudness(samples), rng.spawn(1)
        kind, room_probability = effort.random(), mixing.room
        if kind < mixing.raised:
            samples, room_probability = raised(effort, samples), max(mixing.room, _SHOUT_IN_ROOM)
        elif kind < mixing.raised + mixing.whispered:
            samples = whispered(effort, samples)
        room = draw_room(rng, self._rooms) if rng.random() < room_probability else None
        channel = Channel.draw(rng, room, mixing.colour_db * rng.uniform(0, 1.5))
        filtered = channel.apply(samples, speed)[:length]
        if effort.random() < mixing.overdriven:
            filtered = overdriven(effort, filtered)
        # Active speech is on average about 5 dB below its loud frames.
        return filtered * np.float32(
            1.8 * min(before / _SOFTEST_SPEECH, 1) / max(loudness(filtered), 1e-6)
        )

    def _noise(self, rng: Generator, length: int) -> Floats:
        kind, mixing = rng.random(), self._mixing
        speed, room, tilt = 1.0, None, rng.uniform(-5, 1.5)
        if kind < mixing.babble:
            talkers = rng.integers(5, 14)
            levels = map(gain, rng.uniform(-6, 0, talkers))
            samples = sum(self._speech.stretch(rng, length) * level for level in levels)
            room, tilt = 4 * draw_room(rng, self._rooms), rng.uniform(-3, 2)
        elif kind < mixing.babble + mixing.coloured:
            samples, tilt = _synthetic(rng, length), rng.uniform(-9, 1)
        else:
            speed = float(rng.choice(_NOISE_SPEEDS))
            samples = self._noises.stretch(rng, round(length * speed) + 1)
            room = draw_room(rng, self._rooms) if rng.random() < 0.15 else None
        channel = Channel.draw(rng, room, 4.0)
        channel = Channel(channel.response, channel.decibels + tilt * _OCTAVES)
        return _levelled(channel.apply(np.asarray(samples), speed)[:length])


def _cleaned(clip: Clip) -> Clip:
    samples = np.clip(without_background(clip.samples()), -1, 1)
    return replace(clip, stored=(samples * 32767).astype(np.int16))


def _partly_faint(rng: Generator, pair: Floats) -> Floats:
    """Make the speech softer on one side of a pause, and the noise all through, to keep the SNR."""
    length, drop = pair.shape[1], rng.uniform(8, 25)
    starts = rng.integers(length // 5, 4 * length // 5, 6)
    cut = min(starts, key=lambda start: float(pair[0, start - 256 : start + 256].std()))
    ends = np.array([1, gain(-drop)])[:: rng.choice([1, -1])]
    fader = np.interp(np.arange(length), [cut - 256, cut + 256], ends).astype(np.float32)
    return np.stack([pair[0] * fader, pair[1] * gain(-drop)])


def _synthetic(rng: Generator, length: int) -> Floats:
    """White noise that may swell and fade, and may carry the harmonics of a hum."""
    samples = rng.standard_normal(length, np.float32)
    if rng.random() < 0.5:
        knots = 10 ** (rng.normal(0, rng.uniform(1, 6), rng.integers(2, 20)) / 20)
        samples *= np.interp(np.linspace(0, len(knots) - 1, length), range(len(knots)), knots)
    if rng.random() < 0.3:
        pitch = rng.choice([50, 60, 100, 120, rng.uniform(30, 400)])
        period = np.arange(round(SAMPLE_RATE / pitch))
        harmonics = np.arange(1, rng.integers(2, 16))[:, None]
        phases = 2 * np.pi * (harmonics * period / len(period) + rng.random(harmonics.shape))
        hum = rng.random(len(harmonics)) ** 3 @ np.sin(phases)
        samples += np.resize(hum.astype(np.float32), length) * gain(rng.uniform(-15, 10))
    return samples


def _levelled(samples: Floats) -> Floats:
    """Scale a noise to a level of one. A lone bang counts by its loudness, not by its mean."""
    return samples / np.float32(max(float(samples.std()), loudness(samples) / 3, 1e-6))
