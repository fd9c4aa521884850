"""Denoising whole recordings."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from auricle.audio.media import Media
from auricle.audio.recording import Progress, Recording, Source, open_recording
from auricle.audio.remuxing import write_remuxed
from auricle.audio.stretches import weights
from auricle.audio.writing import AUDIO_FORMATS, sample_kind, write_audio
from auricle.base.arrays import Floats
from auricle.base.clock import Span, clock, span_of
from auricle.denoising.network import GainNetwork
from auricle.denoising.stream import NoiseFilter
from auricle.errors import AudioError, OptionError

# 20 dB less energy. Speech that is buried so deep cannot be brought out.
_NEXT_TO_NOTHING = 0.01
# Beside a stretch that is kept, the noise comes and goes over this long.
_FADE_SECONDS = 0.25

Stretches = Iterable[str | Sequence[float | str]]
"""Stretches to leave as they are, each a start and an end in seconds, or a text such as 0-0:30."""


class Audio(NamedTuple):
    """A recording in memory: its samples, and their rate in Hz."""

    samples: Floats
    """float32: (samples, channels), or (samples,) for a mono file or an array of that shape."""
    sample_rate: int


class Denoiser:
    """A denoising model, kept open for many recordings. Nothing carries over between them."""

    def __init__(
        self, model: str | os.PathLike[str] | None = None, *, causal: bool = False, threads: int = 1
    ) -> None:
        self._network = GainNetwork(model, threads, causal=causal)

    def denoise(
        self,
        source: Source,
        *,
        strength: float = 1.0,
        sample_rate: int | None = None,
        track: int | None = None,
        on_progress: Progress | None = None,
        keep: Stretches = (),
    ) -> Audio:
        """Return the cleaned recording in memory, with its own rate, channels and length.

        `strength` is the share of the cleaned signal, from 0 to 1; the rest is the original.
        """
        kept = _spans(keep)
        with open_recording(source, sample_rate=sample_rate, track=track) as recording:
            rate, channels = recording.layout()
            blocks = self._cleaned(recording, strength, kept, on_progress, bounded=False)
            samples = np.concatenate([np.zeros((0, channels), np.float32), *blocks])
        flat = source.ndim == 1 if isinstance(source, np.ndarray) else channels == 1
        return Audio(np.ascontiguousarray(samples[:, 0] if flat else samples), rate)

    def write(
        self,
        source: Source,
        output: str | os.PathLike[str],
        *,
        strength: float = 1.0,
        sample_rate: int | None = None,
        track: int | None = None,
        on_progress: Progress | None = None,
        keep: Stretches = (),
    ) -> None:
        """Clean a recording of any length into a file, in constant memory.

        That is .wav, .flac, or with the source's own suffix, its own container with all its other
        streams. Tags, chapters, cover art, timecode and the channel layout go with it.
        """
        output, kept = Path(output), _spans(keep)
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        with open_recording(source, sample_rate=sample_rate, track=track) as recording:
            if path and output.exists() and output.samefile(path):
                raise OptionError(f"{output}: the output would overwrite the input")
            suffix = output.suffix.lower()
            if path and suffix == path.suffix.lower() and suffix[1:] not in AUDIO_FORMATS:
                if not (path.is_file() and isinstance(media := recording.origin, Media)):
                    raise AudioError(f"{path}: a pipe cannot be written in its own container")
                blocks = self._cleaned(recording, strength, kept, on_progress, bounded=True)
                write_remuxed(output, media, blocks, recording.layout(), recording.warnings)
                return
            kind = sample_kind(output, recording.sample_kind)
            write_audio(
                output,
                self._cleaned(recording, strength, kept, on_progress, bounded=kind != "float"),
                *recording.layout(),
                kind,
                channel_names=recording.channel_names(),
                tags=recording.tags(),
                warnings=recording.warnings,
            )

    def _cleaned(
        self,
        recording: Recording,
        strength: float,
        keep: Sequence[Span],
        on_progress: Progress | None,
        *,
        bounded: bool,
    ) -> Iterator[Floats]:
        rate, channels = recording.layout()
        cleaner = NoiseFilter(self._network, rate, channels, strength, bounded=bounded)
        waiting, done, given, kept = [np.zeros((0, channels), np.float32)], 0, 0.0, 0.0

        def noted(block: Floats) -> Floats:
            waiting.append(block)
            return block

        for block in cleaner.run(map(noted, recording.unmixed())):
            original, *waiting = np.split(np.concatenate(waiting), [len(block)])
            times = np.arange(done, done := done + len(block)) / rate
            if (share := weights(keep, times, _FADE_SECONDS)[:, None]).any():
                block = share * original + (1 - share) * block
            given, kept = given + _energy(original), kept + _energy(block)
            if on_progress:
                on_progress(recording.seconds, recording.stated_seconds)
            yield block
        if late := [start for start, _ in keep if start >= recording.seconds > 0]:
            recording.warnings.add(f"it ends before {clock(late[0])}, from where it was to be kept")
        if kept < _NEXT_TO_NOTHING * given:
            recording.warnings.add(
                "nearly all of it was taken for noise; a lower strength keeps more"
            )


def _spans(keep: Stretches) -> list[Span]:
    return [span_of(stretch) for stretch in ([keep] if isinstance(keep, str) else keep)]


def _energy(block: Floats) -> float:
    return float(np.einsum("sc,sc->", block, block))
