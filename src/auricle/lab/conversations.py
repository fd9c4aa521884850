"""The seeded simulator that splices single voices into conversations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from auricle.audio.activity import FRAME, FRAME_SECONDS
from auricle.audio.levels import at_standard_level
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats, runs
from auricle.lab import augment
from auricle.lab.corpora.clips import Clip
from auricle.lab.corpora.material import Material
from auricle.transcript import Turn

_LONGEST_PAUSE_IN_TURN = 0.5
_INTERJECTION_SECONDS = (0.3, 2.0)


@dataclass(frozen=True)
class Voice:
    """One person in a simulated conversation, and the clips that they speak."""

    name: str
    clips: Sequence[Clip]
    speed: float = 1.0
    """Another speed moves pitch and formants enough to make another person."""
    share: float = 1.0
    """How often this voice takes the turn, relative to the others."""
    seat: tuple[augment.Channel, np.float32] | None = None
    """Its channel and its gain, if they are not to be drawn at random."""


@dataclass(frozen=True)
class Style:
    """How people take turns, and what happens to the sound.

    `overlap`, `room`, `noise`, `telephone` and `codec` are probabilities, `longest_overlap` is in
    seconds, and `snr` is a range in dB.
    """

    turn_seconds: tuple[float, float] | None = None
    """Turns are crops of a length drawn log-uniformly from this range, or else whole clips."""
    pause_seconds: tuple[float, float] = (0.0, 0.8)
    margin_frames: int = 3
    """A turn keeps this many 32 ms frames of its clip on each side of the speech."""
    overlap: float = 0.15
    longest_overlap: float = 0.7
    interjection: float = 0.0
    """The probability, for each second of a turn, that someone else says a few words in it."""
    room: float = 0.5
    noise: float = 0.5
    snr: tuple[float, float] = (8.0, 25.0)
    telephone: float = 0.0
    codec: float = 0.0
    bit_rates: tuple[int, ...] = augment.BIT_RATES
    colour: float = 0.0
    """The spread of each voice's equaliser, in dB."""
    level: float = 3.0
    """The spread of the voices' levels, in dB."""
    scattered: bool = False
    """Each turn gets a room, microphone and noise of its own, so that these reveal no speaker."""
    apart: bool = False
    """Each person has a room, a noise and a line of their own, as on a call."""


@dataclass(frozen=True)
class Conversation:
    """A simulated recording at 16 kHz, with its reference."""

    samples: Floats
    turns: list[Turn]
    """Where each voice speaks, by the voice activity detector on the clean clips."""
    utterances: list[tuple[Turn, str]]
    """Each turn whole, with its text if it is a whole clip that has one."""


def simulate(
    rng: Generator, voices: Sequence[Voice], seconds: float | None, style: Style, material: Material
) -> Conversation:
    """Let the voices take turns until `seconds` have passed, or without it, until all have spoken.

    Everyone speaks before anyone speaks twice. Voices of one name are one person, who never talks
    over themselves.
    """
    room = _room(rng, style, material)
    seats = [
        voice.seat or _seat(rng, _room(rng, style, material) if style.apart else room, style)
        for voice in voices
    ]
    waiting = rng.permutation(len(voices)).tolist()
    unused: list[list[int]] = [[] for _ in voices]
    tracks: dict[str, list[tuple[int, Floats]]] = defaultdict(list)
    silent_from, turns, utterances = defaultdict[str, float](float), [], []

    def say(index: int, now: float, style: Style) -> Turn:
        voice, (channel, level) = voices[index], seats[index]
        now = max(now, silent_from[voice.name])
        unused[index] = unused[index] or rng.permutation(len(voice.clips)).tolist()
        clip = voice.clips[unused[index].pop()]
        first, last = clip.crop(rng, style.turn_seconds, style.margin_frames)
        if style.scattered:
            channel, level = _seat(rng, _room(rng, style, material), style)
        sound = channel.apply(clip.samples(first * FRAME, last * FRAME), voice.speed)
        if style.scattered:
            sound = _degrade(rng, sound, style, material)
        track = tracks[voice.name if style.apart else ""]
        track.append((round(now * SAMPLE_RATE), at_standard_level(sound) * level))

        step = FRAME_SECONDS / voice.speed
        spoken = [(now + a * step, now + b * step) for a, b in runs(clip.speech[first:last])]
        turns.extend(_bridged(spoken, voice.name))
        whole = Turn(now, now + (last - first) * step, voice.name)
        utterances.append((whole, "" if style.turn_seconds else clip.text))
        silent_from[voice.name] = whole.end
        return whole

    now, index = rng.uniform(0, 0.3), -1
    while waiting if seconds is None else now < seconds:
        index = waiting.pop() if waiting else _next_voice(rng, voices, index)
        whole = say(index, now, style)
        length = whole.end - whole.start
        if len(voices) > 1 and style.interjection and rng.random() < style.interjection * length:
            other = (index + int(rng.integers(1, len(voices)))) % len(voices)
            short = replace(style, turn_seconds=_INTERJECTION_SECONDS)
            say(other, now + rng.uniform(0, 0.7 * length), short)
        if len(voices) > 1 and rng.random() < style.overlap:
            now = whole.end - rng.uniform(0, min(style.longest_overlap, length / 2))
        else:
            now = whole.end + rng.uniform(*style.pause_seconds)

    return Conversation(_mixed(rng, list(tracks.values()), style, material), turns, utterances)


def recorded(
    rng: Generator, samples: Floats, style: Style, material: Material, speed: float = 1.0
) -> Floats:
    """The samples of one voice, through a random room, microphone, noise, line and codec."""
    channel = augment.Channel.draw(rng, _room(rng, style, material), style.colour)
    return _coded(rng, _degrade(rng, channel.apply(samples, speed), style, material), style)


def _mixed(
    rng: Generator, tracks: list[list[tuple[int, Floats]]], style: Style, material: Material
) -> Floats:
    """Each track's sounds from their first samples on, with its noise, line and codec, summed."""
    length = max(start + len(sound) for track in tracks for start, sound in track)
    mixed = np.zeros(length, np.float32)
    for track in tracks:
        samples = np.zeros(length, np.float32)
        for start, sound in track:
            samples[start : start + len(sound)] += sound
        if not style.scattered:
            samples = _degrade(rng, samples, style, material)
        mixed += _coded(rng, samples, style)
    return mixed


def _coded(rng: Generator, samples: Floats, style: Style) -> Floats:
    coded = rng.random() < style.codec
    return augment.through_codec(rng, samples, style.bit_rates) if coded else samples


def _seat(rng: Generator, room: Floats | None, style: Style) -> tuple[augment.Channel, np.float32]:
    return augment.Channel.draw(rng, room, style.colour), augment.gain(rng.normal(0, style.level))


def _room(rng: Generator, style: Style, material: Material) -> Floats | None:
    return augment.draw_room(rng, material.rooms) if rng.random() < style.room else None


def _degrade(rng: Generator, samples: Floats, style: Style, material: Material) -> Floats:
    if rng.random() < style.noise:
        samples = augment.add_noise(rng, samples, material.noises, rng.uniform(*style.snr))
    return augment.telephone(samples) if rng.random() < style.telephone else samples


def _next_voice(rng: Generator, voices: Sequence[Voice], previous: int) -> int:
    shares = np.array([voice.share for voice in voices])
    shares[previous] *= 0.25
    return int(rng.choice(len(voices), p=shares / shares.sum()))


def _bridged(spoken: list[tuple[float, float]], name: str) -> list[Turn]:
    """One voice's stretches of speech as turns, joined across short pauses."""
    turns: list[Turn] = []
    for start, end in spoken:
        if turns and start - turns[-1].end < _LONGEST_PAUSE_IN_TURN:
            start = turns.pop().start
        turns.append(Turn(start, end, name))
    return turns
