"""`auricle denoise`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from auricle.cli.console import progress_bar
from auricle.cli.inputs import for_each_file, source_of
from auricle.cli.options import Files, Quiet, TrackFlag
from auricle.cli.output_folder import OutputFolder
from auricle.errors import OptionError
from auricle.options import check_strength


def denoise(
    files: Files,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="Write DIR/<stem>.wav.")],
    format: Annotated[
        str, Option("-f", "--format", metavar="wav|flac", help="The kind of file to write.")
    ] = "wav",
    strength: Annotated[
        float, Option(metavar="0..1", help="Less than 1 mixes the original back in.")
    ] = 1.0,
    causal: Annotated[
        bool, Option("--causal", help="Use the model for live audio, which never looks ahead.")
    ] = False,
    model: Annotated[
        Path | None, Option(metavar="DIR", help="A denoiser that `auricle train` made.")
    ] = None,
    *,
    options: TrackFlag,
    threads: Annotated[int, Option(metavar="N", help="CPU threads.")] = 1,
    quiet: Quiet = False,
) -> None:
    """Take the noise out of each recording. Its rate, channels and length stay."""
    from auricle.audio.writing import AUDIO_FORMATS
    from auricle.denoising.denoiser import Denoiser

    if (format := format.lower()) not in AUDIO_FORMATS:
        raise OptionError(f"format must be {' or '.join(AUDIO_FORMATS)}, not {format!r}")
    check_strength(strength)
    denoiser = Denoiser(model, causal=causal, threads=threads)
    track = options["track"]
    outputs = OutputFolder(output, files, [format])

    def work(file: str) -> None:
        def clean_into(path: Path) -> None:
            with progress_bar(Path(file).name, shown=not quiet) as on_progress:
                denoiser.write(
                    source_of(file), path, strength=strength, track=track, on_progress=on_progress
                )

        outputs.write(file, clean_into)

    for_each_file(files, work)
