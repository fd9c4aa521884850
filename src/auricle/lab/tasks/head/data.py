"""What a head is trained and chosen on: labelled clips, and ordinary talk of one label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import NonNegativeInt

from auricle.base.arrays import Floats, Ints
from auricle.errors import OptionError
from auricle.lab.corpora.clips import Clip
from auricle.lab.corpora.labelled import Item, Parts, clips_of
from auricle.lab.corpora.material import Material
from auricle.lab.tasks.head.summaries import AS_RECORDED, Augmentation, Summaries, Summariser
from auricle.lab.tasks.head.talk import distant, faint, talk_stretches

TALK = -1
"""Stands for the class and the speaker of ordinary talk."""
RECORDED, ALONE, PACKED = range(3)
"""The modes of encoding a clip: alone as it is, alone with augmentation, and in a packed window."""
_TALK_IN_PACKED, _TUNING_STRETCHES = 0.2, 400


@dataclass(frozen=True)
class Passes:
    """How often each clip is encoded with augmentation, besides once as it is."""

    alone: NonNegativeInt = 1
    packed: NonNegativeInt = 0
    """`classify` encodes clips alone. Only a head for a transcript's segments needs these."""
    distant: NonNegativeInt = 0
    faint: NonNegativeInt = 0
    """How many stretches of talk are also made `talk.distant`, and how many `talk.faint`."""


class Examples(NamedTuple):
    """Summaries, (n, layers, 2 * width), with the class, speaker and mode of each, (n,)."""

    summaries: Floats
    labels: Ints
    speakers: Ints
    modes: Ints
    """`RECORDED`, `ALONE` or `PACKED`."""


class HeadData:
    """Encodes a corpus and ordinary talk into examples, through the cache."""

    def __init__(
        self,
        parts: Parts,
        classes: Sequence[str],
        summariser: Summariser,
        material: Material,
        passes: Passes,
        augmentation: Augmentation,
    ) -> None:
        self._parts, self._classes, self._summariser = parts, classes, summariser
        self._passes, self._augmentation = passes, augmentation
        self._talk = [clip for clips in material.voices.values() for clip in clips]

    @cached_property
    def training(self) -> Examples:
        """The examples of all passes over the training clips and the talk."""
        items, summariser, augmentation = self._parts.train, self._summariser, self._augmentation
        clips = self._clips
        found = [self._examples(summariser.alone(clips), items, RECORDED)]
        for number in range(1, 1 + self._passes.alone):
            talk = talk_stretches(self._talk, len(self._talk), number)
            found.append(
                self._examples(summariser.alone(clips + talk, augmentation, number), items, ALONE)
            )
        speakers = np.unique([item.speaker for item in items], return_inverse=True)[1]
        for number in range(self._passes.packed):
            talk = talk_stretches(self._talk, int(_TALK_IN_PACKED * len(clips)), 1000 + number)
            everything = clips + talk
            order = np.random.default_rng(number).permutation(len(everything))
            if number % 2:  # Every other pass, a recording holds one or two people.
                owners = np.pad(speakers, (0, len(talk)), constant_values=TALK)
                order = order[owners[order].argsort(kind="stable")]
            encoded = summariser.packed([everything[n] for n in order], augmentation, number)
            found.append(
                self._examples(Summaries(encoded.summaries, order[encoded.numbers]), items, PACKED)
            )
        hard = [
            distant(summariser, self._talk, self._passes.distant, 2000),
            faint(summariser, self._talk, self._passes.faint, 3000, clips),
        ]
        found += [self._examples(encoded, [], PACKED) for encoded in hard]
        return Examples(*map(np.concatenate, zip(*found, strict=True)))

    def alone(self, items: Sequence[Item]) -> Examples:
        """The examples of clips that are encoded one by one, without augmentation."""
        if not len((encoded := self._summariser.alone(clips_of(items))).numbers):
            raise OptionError(f"no speech was found in {Path(items[0].path).parent}")
        return self._examples(encoded, items, RECORDED)

    def packed(self, items: Sequence[Item]) -> Examples:
        """The examples of clips that are packed into windows at random, without augmentation."""
        items = [items[number] for number in np.random.default_rng(0).permutation(len(items))]
        return self._examples(
            self._summariser.packed(clips_of(items, mark_speech=True), AS_RECORDED), items, PACKED
        )

    def talk(self, voices: Mapping[str, list[Clip]]) -> dict[str, Examples]:
        """The examples of other speakers' talk, packed, in each form that training has it in."""
        clips = [clip for clips in voices.values() for clip in clips]
        plain = self._summariser.packed(
            talk_stretches(clips, 2 * len(clips), 0), self._augmentation
        )
        found = {"talk": plain}
        if self._passes.distant:
            found["distant_talk"] = distant(self._summariser, clips, _TUNING_STRETCHES, 0)
        if self._passes.faint:
            found["faint_talk"] = faint(self._summariser, clips, _TUNING_STRETCHES, 0, self._clips)
        return {name: self._examples(encoded, [], PACKED) for name, encoded in found.items()}

    @cached_property
    def _clips(self) -> list[Clip]:
        return clips_of(self._parts.train, mark_speech=self._summariser.speech_only)

    def _examples(self, encoded: Summaries, items: Sequence[Item], mode: int) -> Examples:
        """Label the summaries. Those whose numbers lie past the items are of talk."""
        labels = [self._classes.index(item.label) for item in items]
        speakers = np.unique([item.speaker for item in items], return_inverse=True)[1]
        numbers = np.minimum(encoded.numbers, len(items))
        classes, people = (np.array([*x, TALK])[numbers] for x in (labels, speakers))
        return Examples(encoded.summaries, classes, people, np.full(len(numbers), mode))
