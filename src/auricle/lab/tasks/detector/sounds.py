"""What a detector learns from, as band powers: labelled sounds, and hours of background."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from auricle.base.arrays import Floats
from auricle.classification.features import BANDS, band_powers
from auricle.classification.pieces import power_pieces
from auricle.lab.array_cache import cached_arrays
from auricle.lab.corpora.clips import load_clips
from auricle.lab.corpora.labelled import Item, clips_of
from auricle.models.cache import cache_root

Logs = np.typing.NDArray[np.float16]
_LOUD_SHARE, _LONGEST_GAP = 0.003, 15


class Sound(NamedTuple):
    """A clip's (frames, 26) band powers, its class, and the frames in which it is heard."""

    powers: Floats
    label: int
    start: int
    end: int


def sounds_of(items: Sequence[Item], classes: Sequence[str]) -> list[Sound]:
    """The clips at full scale. One whose label is none of `classes` gets the first."""
    numbers = {name: number for number, name in enumerate(classes)}
    return [
        Sound(powers, numbers.get(item.label, 0), *_heard(powers))
        for item, powers in zip(
            items, (band_powers(x.samples()) for x in clips_of(items)), strict=True
        )
    ]


def _heard(powers: Floats) -> tuple[int, int]:
    """The run of loud frames around the loudest one. A stop consonant's gap does not end it."""
    totals = powers.sum(axis=1)
    level = min(max(_LOUD_SHARE * totals.max(), 4 * np.quantile(totals, 0.2)), totals.max() / 4)
    loud = np.flatnonzero(totals >= level)
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > _LONGEST_GAP) + 1)
    run = max(runs, key=lambda frames: totals[frames].sum())
    return int(run[0]), int(run[-1]) + 1


def joined_logs(paths: Sequence[Path]) -> Logs:
    """The logarithms of the files' band powers, one after another. An hour takes 19 MB."""

    def compute() -> dict[str, Logs]:
        clips = load_clips(paths, mark_speech=False)
        pieces = (x for clip in clips for x in power_pieces([clip.samples()]))
        logs = (np.log(powers + 1e-14).astype(np.float16) for powers in pieces)
        return {"logs": np.concatenate([np.zeros((0, BANDS), np.float16), *logs])}

    stamps = [(path.resolve(), (s := path.stat()).st_size, s.st_mtime_ns) for path in paths]
    name = f"bands-{hashlib.sha256(ascii(stamps).encode()).hexdigest()[:16]}.npz"
    logs: Logs = cached_arrays(cache_root() / name, compute)["logs"]
    return logs


def powers_of(logs: Logs) -> Floats:
    """The band powers again."""
    return np.exp(logs, dtype=np.float32)
