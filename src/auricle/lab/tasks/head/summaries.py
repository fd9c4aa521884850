"""What a head reads of labelled clips: summaries of the frozen encoder's layers, cached on disk.

A clip is encoded alone, as by `classify`, or packed into windows with others, as `transcribe`
encodes a segment.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from rich.console import Console
from rich.progress import track

from auricle.audio.activity import DETECTOR_VERSION, FRAME, VoiceActivity
from auricle.audio.windows import pack
from auricle.base.arrays import Floats, Ints
from auricle.classification.pieces import encoder_pieces
from auricle.classification.summaries import MARGIN_SECONDS, frames_between, summary
from auricle.lab.array_cache import Arrays, cached_arrays
from auricle.lab.conversations import Style, Voice, simulate
from auricle.lab.corpora.clips import Clip
from auricle.lab.corpora.material import Material
from auricle.lab.tasks.frozen_encoder import open_frozen
from auricle.models.cache import private_folder
from auricle.runtime.workers import Job

_GROUP, _SHORT_GROUPS = 64, 0.005
_FEWEST_FRAMES = 3


@dataclass(frozen=True)
class Augmentation:
    """The random changes to a labelled clip: a room, noise and line by `style`, and its speed."""

    style: Style = Style(room=0.5, noise=0.5, snr=(8.0, 30.0), telephone=0.1, colour=3.0)  # noqa: RUF009
    speed: float = 0.06
    """Clips are played faster or slower by up to this share, pitch and all."""
    untouched: float = 0.15
    """The share that is left as it is."""

    def draw(self, rng: Generator, clips: Sequence[Clip]) -> tuple[list[Voice], Style]:
        """What `simulate` needs to play each clip once. A voice's name is its clip's number."""
        style, speed = replace(self.style, scattered=rng.random() < 0.6), self.speed
        if rng.random() < self.untouched:
            style, speed = replace(style, room=0, noise=0, telephone=0, codec=0, colour=0), 0
        voices = [
            Voice(str(number), [_with_speech(clip)], 1 + speed * rng.uniform(-1, 1))
            for number, clip in enumerate(clips)
        ]
        return voices, replace(style, margin_frames=int(rng.integers(3, 20)))

    def apply(self, rng: Generator, clip: Clip, material: Material) -> Floats:
        """The samples of one clip after random changes."""
        voices, style = self.draw(rng, [clip])
        return simulate(rng, voices, None, style, material).samples


AS_RECORDED = Augmentation(Style(overlap=0), untouched=1.0)


class Summaries(NamedTuple):
    """The summaries of some clips, and the clip that each belongs to."""

    summaries: Floats
    """(n, layers, 2 * width)"""
    numbers: Ints
    """(n,): the clip's index. A long clip has several summaries, and one without speech none."""


class Summariser:
    """Runs the encoder of `model` on clips. Augmentation draws on `material`."""

    def __init__(self, model: str, material: Material, threads: int, *, speech_only: bool) -> None:
        self.encoder, self._fingerprint, self._recogniser = open_frozen(model)
        self._job = Job(threads)
        self._material, self.speech_only = material, speech_only

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The shape of one summary: (layers, 2 * width)."""
        layers, features = self._summary(np.zeros(FRAME, np.float32)).shape
        return layers, features

    def with_noises(self, noises: list[Clip]) -> Self:
        """A summariser with the same encoder, and these noises in place of its own."""
        other = copy(self)
        other._material = replace(self._material, noises=noises)
        return other

    def alone(
        self, clips: Sequence[Clip], augmentation: Augmentation | None = None, seed: int = 0
    ) -> Summaries:
        """Encode each clip by itself, as it is or with `augmentation`."""
        groups = np.split(np.arange(len(clips)), range(_GROUP, len(clips), _GROUP))
        summarise = partial(self._alone, augmentation)
        return self._in_groups(
            clips, groups, summarise, ("alone", self.speech_only, augmentation), seed
        )

    def packed(self, clips: Sequence[Clip], augmentation: Augmentation, seed: int = 0) -> Summaries:
        """Encode clips within simulated recordings, which neighbours in `clips` share.

        A few get a short recording of their own.
        """
        short = np.random.default_rng(seed).random(len(clips)) < _SHORT_GROUPS
        others = np.flatnonzero(~short)
        groups = np.split(others, range(_GROUP, len(others), _GROUP))
        groups += list(np.flatnonzero(short)[:, None])
        summarise = partial(self._packed, augmentation)
        return self._in_groups(clips, groups, summarise, ("packed", augmentation), seed)

    def _in_groups(
        self,
        clips: Sequence[Clip],
        groups: Sequence[Ints],
        summarise: Callable[[Generator, list[Clip]], Iterator[tuple[int, Floats]]],
        how: tuple[object, ...],
        seed: int,
    ) -> Summaries:
        """Encode group by group through the cache, so that a stopped run loses little."""

        def encode(rng: Generator, chosen: list[Clip]) -> Arrays:
            found = list(summarise(rng, chosen)) if chosen else []
            values = np.array([value for _, value in found], np.float16)
            return {"values": values, "numbers": np.array([n for n, _ in found], int)}

        sounds = [
            zlib.crc32(clip.stored.data) for clip in self._material.noises + self._material.rooms
        ]
        setting = repr(
            (self._fingerprint, DETECTOR_VERSION, how, seed, sounds if how[-1] else None)
        )
        summaries, numbers = [], []
        for group in track(groups, "Encoding clips", console=Console(stderr=True), transient=True):
            chosen, digest = [clips[number] for number in group], hashlib.sha256()
            for clip in chosen:
                digest.update(clip.stored.data)
            rng = np.random.default_rng([seed, *digest.digest()[:8]])
            digest.update(setting.encode())
            path = private_folder("summaries") / f"{digest.hexdigest()[:24]}.npz"
            stored = cached_arrays(path, partial(encode, rng, chosen))
            summaries.append(stored["values"].reshape(-1, *self.shape))
            numbers.append(group[stored["numbers"]])
        return Summaries(np.concatenate(summaries), np.concatenate(numbers))

    def _alone(
        self, augmentation: Augmentation | None, rng: Generator, clips: list[Clip]
    ) -> Iterator[tuple[int, Floats]]:
        for number, clip in enumerate(clips):
            samples = (
                augmentation.apply(rng, clip, self._material) if augmentation else clip.samples()
            )
            activity = self._activity if self.speech_only else None
            for piece in encoder_pieces([samples], activity, self.encoder.window_seconds):
                yield number, self._summary(piece)

    def _packed(
        self, augmentation: Augmentation, rng: Generator, clips: list[Clip]
    ) -> Iterator[tuple[int, Floats]]:
        voices, style = augmentation.draw(rng, clips)
        recording = simulate(rng, voices, None, style, self._material)
        spoken: dict[int, list[float]] = {}
        for turn in recording.turns:
            spoken.setdefault(int(turn.speaker), []).extend([turn.start, turn.end])
        for window in pack(self._activity.scan([recording.samples]), self.encoder.window_seconds):
            output = self._recogniser.encode(window, self._job).output
            assert output is not None
            layers = output.layers
            for number, times in spoken.items():
                # A clip that two windows share counts in the one that holds its middle.
                if window.start <= (times[0] + times[-1]) / 2 < window.end:
                    start, end = np.array([times[0], times[-1]]) + rng.normal(
                        0, MARGIN_SECONDS / 3, 2
                    )
                    frames = frames_between(window, start, end, self.encoder.layer_frame_seconds)
                    part = layers[:, frames]
                    if part.shape[1] >= _FEWEST_FRAMES:
                        yield number, summary(part)

    def _summary(self, samples: Floats) -> Floats:
        return summary(self.encoder.run(samples, self._job, padded=False).layers)

    @cached_property
    def _activity(self) -> VoiceActivity:
        return VoiceActivity()


def _with_speech(clip: Clip) -> Clip:
    """The clip, with all of it marked as speech if none of it is."""
    return (
        clip
        if clip.speech.any()
        else replace(clip, speech=np.ones(-(-len(clip.stored) // FRAME), bool))
    )
