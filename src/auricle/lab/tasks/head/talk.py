"""Ordinary talk for a head to learn from, also distant and faint, or those would pass for sad."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from auricle.lab.augment import Channel
from auricle.lab.conversations import Style
from auricle.lab.corpora.clips import Clip
from auricle.lab.tasks.head.summaries import Augmentation, Summaries, Summariser

_MEETING = Augmentation(
    Style(room=0.85, noise=0.9, snr=(0.0, 20.0), colour=7.0, overlap=0.5, level=6.0), 0.15, 0.0
)
_MURMUR = Augmentation(
    Style(room=0.7, noise=1.0, snr=(3.0, 15.0), colour=2.0, overlap=0.3), 0.1, 0.0
)
_MUFFLING_DECIBELS = np.array([4, 4, 0, -5, -10, -15, -20, -25, -30])
_BEFORE_SPEECH = slice(300, 3500)
_MARGIN_FRAMES = 3


def talk_stretches(
    clips: Sequence[Clip], count: int, seed: int, seconds: tuple[float, float] = (0.4, 9.0)
) -> list[Clip]:
    """`count` crops of the clips, with lengths drawn log-uniformly from the range `seconds`."""
    rng = np.random.default_rng(seed)
    numbers = np.resize(rng.permutation(len(clips)), count if clips else 0).tolist()
    return [clips[n].frames(*clips[n].crop(rng, seconds, _MARGIN_FRAMES)) for n in numbers]


def distant(summariser: Summariser, clips: Sequence[Clip], count: int, seed: int) -> Summaries:
    """Summaries of `count` stretches as in a meeting: in a room, in noise, and overlapping."""
    return summariser.packed(talk_stretches(clips, count, seed), _MEETING, seed)


def faint(
    summariser: Summariser, clips: Sequence[Clip], count: int, seed: int, corpus: Sequence[Clip]
) -> Summaries:
    """Summaries of `count` short, muffled stretches, in the background noise of `corpus`."""
    rng, stretches = np.random.default_rng(seed), talk_stretches(clips, count, seed, (0.15, 4.0))
    background = np.concatenate(
        [clip.stored[_BEFORE_SPEECH] for clip in corpus[:: len(corpus) // 300 + 1]]
    )
    summariser = summariser.with_noises([Clip(background, np.zeros(0, bool))])
    return summariser.packed([_muffled(rng, clip) for clip in stretches], _MURMUR, seed)


def _muffled(rng: Generator, clip: Clip) -> Clip:
    channel = Channel(np.ones(1, np.float32), _MUFFLING_DECIBELS * rng.uniform(0.2, 1.2))
    samples = channel.apply(clip.samples())[: len(clip.stored)]
    return replace(
        clip, stored=(samples * 32767 / np.abs(samples).max(initial=1e-9)).astype(np.int16)
    )
