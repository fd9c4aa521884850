"""Denoising whole recordings."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from auricle.audio.recording import Progress, Recording, Source, open_recording
from auricle.audio.writing import sample_kind, write_audio
from auricle.base.arrays import Floats
from auricle.denoising.network import GainNetwork
from auricle.denoising.stream import NoiseFilter
from auricle.errors import OptionError

# 20 dB less energy. Speech that is buried so deep cannot be brought out.
_NEXT_TO_NOTHING = 0.01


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
    ) -> Audio:
        """Return the cleaned recording in memory, with its own rate, channels and length.

        `strength` is the share of the cleaned signal, from 0 to 1; the rest is the original.
        """
        with open_recording(source, sample_rate=sample_rate, track=track) as recording:
            rate, channels = recording.layout()
            blocks = self._cleaned(recording, strength, on_progress, bounded=False)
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
    ) -> None:
        """Clean a recording of any length into a .wav or .flac file, in constant memory.

        Its tags, chapters, cover art, timecode and channel layout go with it.
        """
        output = Path(output)
        with open_recording(source, sample_rate=sample_rate, track=track) as recording:
            if (
                isinstance(source, str | os.PathLike)
                and output.exists()
                and output.samefile(source)
            ):
                raise OptionError(f"{output}: the output would overwrite the input")
            kind = sample_kind(output, recording.sample_kind)
            blocks = self._cleaned(recording, strength, on_progress, bounded=kind != "float")
            write_audio(
                output,
                blocks,
                *recording.layout(),
                kind,
                channel_names=recording.channel_names(),
                tags=recording.tags(),
                warnings=recording.warnings,
            )

    def _cleaned(
        self, recording: Recording, strength: float, on_progress: Progress | None, *, bounded: bool
    ) -> Iterator[Floats]:
        cleaner = NoiseFilter(self._network, *recording.layout(), strength, bounded=bounded)
        given = kept = 0.0

        def measured(block: Floats) -> Floats:
            nonlocal given
            given += _energy(block)
            return block

        for block in cleaner.run(map(measured, recording.unmixed())):
            kept += _energy(block)
            if on_progress:
                on_progress(recording.seconds, recording.stated_seconds)
            yield block
        if kept < _NEXT_TO_NOTHING * given:
            recording.warnings.add(
                "nearly all of it was taken for noise; a lower strength keeps more"
            )


def _energy(block: Floats) -> float:
    return float(np.einsum("sc,sc->", block, block))
