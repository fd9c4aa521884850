"""One-call forms of `Pipeline`, `Classifier` and `Denoiser`. Keep one of those for many files."""

import os
from collections.abc import Sequence
from typing import TypedDict, Unpack, overload

from auricle.audio.recording import Source
from auricle.classification.network import emotion_model
from auricle.denoising.denoiser import Audio, Denoiser, Stretches
from auricle.options import AUTO, AlignOptions, DiarizeOptions, PathLike, TranscribeOptions
from auricle.pipeline.classifier import Classifier
from auricle.pipeline.pipeline import Pipeline
from auricle.transcript import Classification, Transcript, Turn


def transcribe(
    source: Source,
    *,
    model: str | os.PathLike[str] = AUTO,
    threads: int | None = None,
    **keywords: Unpack[TranscribeOptions],
) -> Transcript:
    """Who said what, and when, in a file, a binary file object or an array."""
    return Pipeline(model, threads=threads).transcribe(source, **keywords)


def diarize(
    source: Source, *, threads: int | None = None, **keywords: Unpack[DiarizeOptions]
) -> list[Turn]:
    """Who speaks when, without the words."""
    return Pipeline(threads=threads).diarize(source, **keywords)


def align(
    source: Source,
    text: PathLike | Transcript | Sequence[str],
    *,
    model: PathLike = AUTO,
    threads: int | None = None,
    **keywords: Unpack[AlignOptions],
) -> Transcript:
    """Time a script or a corrected transcript: a file, a `Transcript` or a list of lines."""
    return Pipeline(model, threads=threads).align(source, text, **keywords)


def emotion(
    source: Source,
    *,
    model: str = "parakeet",
    tiny: bool = False,
    threads: int | None = None,
    sample_rate: int | None = None,
    track: int | None = None,
) -> Classification | None:
    """How the voice in a clip sounds, which is not what its owner feels. None without speech."""
    folder = emotion_model(model, tiny=tiny)
    return classify(source, folder, threads=threads, sample_rate=sample_rate, track=track)


def classify(
    source: Source,
    model: str | os.PathLike[str],
    *,
    threads: int | None = None,
    sample_rate: int | None = None,
    track: int | None = None,
) -> Classification | None:
    """The class of a clip, by a model that `auricle train` made. None if it is silent."""
    return Classifier(model, threads=threads).classify(source, sample_rate=sample_rate, track=track)


class _DenoiseKeywords(TypedDict, total=False):
    strength: float
    causal: bool
    model: str | os.PathLike[str] | None
    threads: int
    sample_rate: int | None
    track: int | None
    keep: Stretches


@overload
def denoise(source: Source, output: None = None, **keywords: Unpack[_DenoiseKeywords]) -> Audio: ...
@overload
def denoise(
    source: Source, output: str | os.PathLike[str], **keywords: Unpack[_DenoiseKeywords]
) -> None: ...
def denoise(
    source: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    strength: float = 1.0,
    causal: bool = False,
    model: str | os.PathLike[str] | None = None,
    threads: int = 1,
    sample_rate: int | None = None,
    track: int | None = None,
    keep: Stretches = (),
) -> Audio | None:
    """Take the noise out of speech. Returns the audio, or writes `output` like `Denoiser.write`."""
    denoiser = Denoiser(model, causal=causal, threads=threads)
    if output is None:
        return denoiser.denoise(
            source, strength=strength, sample_rate=sample_rate, track=track, keep=keep
        )
    denoiser.write(
        source, output, strength=strength, sample_rate=sample_rate, track=track, keep=keep
    )
    return None
