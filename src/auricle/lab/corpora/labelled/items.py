"""A labelled clip, and splitting such clips by speaker."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from auricle.audio.activity import FRAME_SECONDS
from auricle.errors import OptionError
from auricle.lab.corpora.clips import Clip, load_clips

_SHARES = np.array([0.7, 0.15, 0.15])
_DRAWS = 200


@dataclass(frozen=True)
class Item:
    """A recording, or a span of one, with its label and its speaker."""

    path: Path
    label: str
    speaker: str
    part: str = ""
    """train, valid or test; empty where the corpus does not say."""
    span: tuple[float, float] | None = None
    """Its start and end in seconds, if it is not the whole file."""


class Parts(NamedTuple):
    """The clips for training, validation and testing."""

    train: list[Item]
    valid: list[Item]
    test: list[Item]


def clips_of(items: Sequence[Item], *, mark_speech: bool = False) -> list[Clip]:
    """The sound of each item. A file that several items share is decoded once."""
    paths = list(dict.fromkeys(item.path for item in items))
    whole = dict(zip(paths, load_clips(paths, mark_speech=mark_speech), strict=True))

    def cut(clip: Clip, start: float, end: float) -> Clip:
        return clip.frames(int(start / FRAME_SECONDS), int(end / FRAME_SECONDS) + 1)

    return [cut(whole[item.path], *item.span) if item.span else whole[item.path] for item in items]


def split(items: Sequence[Item]) -> Parts:
    """Split clips by speaker: as the items say, or else about 70, 15 and 15% of each class.

    Where only a training and a test part are named, validation takes some training speakers.
    """
    named: dict[str, str] = {}
    for item in items:
        if named.setdefault(item.speaker, item.part) != item.part:
            parts = f"{named[item.speaker]} and {item.part}"
            raise OptionError(f"the speaker {item.speaker} is in both {parts}; keep them in one")
    if not any(named.values()):
        named = _drawn(items, 3)
    elif "valid" not in named.values():
        named |= _drawn([item for item in items if item.part == "train"], 2)
    placed = [replace(item, part=named[item.speaker]) for item in items]
    found = Parts(*([item for item in placed if item.part == part] for part in Parts._fields))
    if missing := {item.label for item in items} - {item.label for item in found.train}:
        raise OptionError(f"no speaker of the class {min(missing)!r} is left to train on")
    return found


def _drawn(items: Sequence[Item], parts: int) -> dict[str, str]:
    """The part of each speaker: of many fixed draws, the one that shares the classes out best."""
    classes = {label: i for i, label in enumerate(sorted({item.label for item in items}))}
    by_speaker: dict[str, np.typing.NDArray[np.float64]] = defaultdict(
        lambda: np.zeros(len(classes))
    )
    for item in items:
        by_speaker[item.speaker][classes[item.label]] += 1
    if len(speakers := sorted(by_speaker)) < parts:
        raise OptionError(f"keeping speakers apart takes {parts} of them, not {len(speakers)}")
    counts, wanted = (
        np.array([by_speaker[x] for x in speakers]),
        _SHARES[:parts] / _SHARES[:parts].sum(),
    )
    sizes = np.maximum(np.rint(wanted * len(speakers)).astype(int), 1)
    sizes[0] = len(speakers) - sizes[1:].sum()

    def fault(draw: np.typing.NDArray[np.int64]) -> float:
        shares = np.array([counts[draw == part].sum(0) for part in range(parts)]) / counts.sum(0)
        absent = 1000 * (shares[0] == 0).sum() + (shares == 0).sum()
        return float(absent + np.abs(shares - wanted[:, None]).mean())

    rng = np.random.default_rng(0)
    best = min((rng.permutation(np.repeat(range(parts), sizes)) for _ in range(_DRAWS)), key=fault)
    return {speaker: Parts._fields[part] for speaker, part in zip(speakers, best, strict=True)}
