"""Many clips, decoded once into one file that is read through a memory map."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from rich.console import Console
from rich.progress import track

from auricle.audio.activity import (
    DETECTOR_VERSION,
    FRAME,
    FRAME_SECONDS,
    VoiceActivity,
    speech_frames,
)
from auricle.audio.recording import read_audio
from auricle.base.arrays import Bools, Floats, Ints
from auricle.errors import AuricleWarning
from auricle.models.cache import cached_folder


@dataclass(frozen=True)
class Clip:
    """A recording as 16-bit samples at 16 kHz, with where it holds speech and what is said."""

    stored: np.typing.NDArray[np.int16]
    speech: Bools
    """For each 32 ms frame, whether the voice activity detector found speech, if it was run."""
    text: str = ""
    session: str = ""
    """Clips of one speaker that share this were recorded together."""

    def samples(self, start: int = 0, end: int | None = None) -> Floats:
        """The samples from `start` to `end` as floats between -1 and 1."""
        return self.stored[start:end].astype(np.float32) / 32768

    def frames(self, first: int, end: int) -> "Clip":
        """The part of the clip from one 32 ms frame up to another, without its text."""
        return Clip(self.stored[first * FRAME : end * FRAME], self.speech[first:end])

    def spoken(self, rng: Generator, count: int) -> Ints:
        """The numbers of up to `count` frames of speech in a row, from a random place on."""
        frames = np.flatnonzero(self.speech)
        return frames[rng.integers(max(len(frames) - count, 0) + 1) :][:count]

    def crop(
        self, rng: Generator, seconds: tuple[float, float] | None, margin: int
    ) -> tuple[int, int]:
        """The first and the end frame of the clip's speech, with `margin` frames on each side.

        With `seconds`, only a part is taken, whose length is drawn log-uniformly from that range.
        """
        if seconds:
            frames = self.spoken(rng, round(np.exp(rng.uniform(*np.log(seconds))) / FRAME_SECONDS))
        else:
            frames = np.flatnonzero(self.speech)
        return max(int(frames[0]) - margin, 0), min(int(frames[-1]) + 1 + margin, len(self.speech))


def load_clips(paths: Sequence[Path], *, mark_speech: bool = True) -> list[Clip]:
    """Decode files to 16 kHz at full scale, once, through the cache.

    Detecting their speech takes most of the time, and `mark_speech=False` leaves that out.
    """
    if not paths:
        return []
    stamps = [(path.resolve(), (s := path.stat()).st_size, s.st_mtime_ns) for path in paths]
    key = hashlib.sha256(ascii(stamps).encode())
    name = f"{f'clips{DETECTOR_VERSION}' if mark_speech else 'sounds'}-{key.hexdigest()[:16]}"
    folder = cached_folder(name, lambda folder: _decode(paths, folder, mark_speech))
    samples = np.asarray(np.memmap(folder / "samples", np.int16, "r"))
    speech, ends = np.fromfile(folder / "speech", bool), np.load(folder / "ends.npy").tolist()
    return [
        Clip(samples[start * FRAME : end * FRAME], speech[start:end])
        for start, end in zip([0, *ends], ends, strict=False)
    ]


def _decode(paths: Sequence[Path], folder: Path, mark_speech: bool) -> None:
    activity, lengths = VoiceActivity() if mark_speech else None, []
    with (
        (folder / "samples").open("wb") as samples,
        (folder / "speech").open("wb") as speech,
        warnings.catch_warnings(action="ignore", category=AuricleWarning),
    ):
        for path in track(paths, "Decoding clips", console=Console(stderr=True), transient=True):
            audio = read_audio(path)
            audio = np.pad(audio, (0, FRAME - len(audio) % FRAME))
            samples.write((audio * 32767 / max(np.abs(audio).max(), 1e-9)).astype(np.int16).data)
            lengths.append(len(audio) // FRAME)
            if activity:
                speech_probs = np.concatenate(
                    [chunk.speech_probs for chunk in activity.scan([audio])]
                )
                speech.write(speech_frames(speech_probs).data)
    np.save(folder / "ends.npy", np.cumsum(lengths))
