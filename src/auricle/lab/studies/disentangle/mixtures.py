"""The four conditions that diarizers are scored on.

1.0 is one speaker with a pause and noise, 2.0 two speakers with no gap, 3.0 two with silence
between, and 4.0 two who start together, in noise. Only the last is known to be the paper's.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from auricle.audio.activity import FRAME
from auricle.base.arrays import Bools, Floats
from auricle.errors import OptionError
from auricle.lab import augment
from auricle.lab.corpora.clips import Clip, load_clips
from auricle.lab.corpora.folders import audio_files
from auricle.lab.corpora.labelled.items import Item, clips_of
from auricle.lab.tasks.recogniser.data import features_of
from auricle.nn.hybrid import SUBSAMPLING

_STEP = 160 * SUBSAMPLING
# LibriMix's ranges, of the RMS here where it takes LUFS.
_LEVELS, _SNRS = (-33, -25), (0, 10)
_PAUSE_FRAMES = (16, 63)


class Mixture(NamedTuple):
    """A diarizer's input, (frames, features), and which of two speakers talks when."""

    features: Floats
    activity: Floats
    """(frames of 40 ms, 2)"""


def mixed(
    rng: Generator, items: Sequence[Item], noises: list[Clip], condition: str, count: int
) -> list[Mixture]:
    """`count` random mixtures of the items' clips, in one of the four conditions."""
    by_speaker = defaultdict(list)
    for item, clip in zip(items, clips_of(items, mark_speech=True), strict=True):
        if len(spoken := np.flatnonzero(clip.speech)):
            by_speaker[item.speaker].append(clip.frames(spoken[0], spoken[-1] + 1))
    if len(voices := list(by_speaker.values())) < 2:
        raise OptionError("each part of the corpus needs two speakers to mix")
    return [_mixture(rng, voices, noises, condition) for _ in range(count)]


def from_librimix(folder: Path, count: int) -> list[Mixture]:
    """Condition 4.0 from a part of Libri2Mix, such as wav16k/max/test."""
    paths = audio_files(folder / "mix_both")[:count]
    sources = (load_clips([folder / name / path.name for path in paths]) for name in ("s1", "s2"))
    return [
        _labelled(whole.samples(), np.stack([first.speech, second.speech], axis=1))
        for whole, first, second in zip(load_clips(paths, mark_speech=False), *sources, strict=True)
    ]


def _mixture(
    rng: Generator, voices: list[list[Clip]], noises: list[Clip], condition: str
) -> Mixture:
    chosen, columns = rng.choice(len(voices), 2, replace=False), [0, int(condition != "1.0")]
    clips = [voices[n][rng.integers(len(voices[n]))] for n in chosen[columns]]
    gap = 0 if condition == "2.0" else rng.integers(*_PAUSE_FRAMES)
    starts = [0, 0 if condition == "4.0" else len(clips[0].speech) + gap]
    frames = max(start + len(clip.speech) for start, clip in zip(starts, clips, strict=True))
    samples = rng.standard_normal(frames * FRAME, np.float32) * augment.gain(-80)
    activity, levels = np.zeros((frames, 2), bool), rng.uniform(*_LEVELS, 2)
    for clip, start, column in zip(clips, starts, columns, strict=True):
        sound = clip.samples() / clip.samples().std() * augment.gain(levels[column])
        samples[start * FRAME :][: len(sound)] += sound
        activity[start:, column][: len(clip.speech)] = clip.speech
    if condition in ("1.0", "4.0"):
        samples = augment.add_noise(rng, samples, noises, rng.uniform(*_SNRS))
    return _labelled(samples, activity)


def _labelled(samples: Floats, activity: Bools) -> Mixture:
    features = features_of(samples)
    middles = (np.arange(-(-len(features) // SUBSAMPLING)) + 0.5) * _STEP // FRAME
    return Mixture(features, activity[middles.astype(int).clip(max=len(activity) - 1)].astype("f4"))
