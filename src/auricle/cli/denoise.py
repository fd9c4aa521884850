"""`auricle denoise`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from auricle.base.clock import span_of
from auricle.cli.console import progress_bar
from auricle.cli.inputs import for_each_file, source_of
from auricle.cli.options import STDIN, Files, Quiet, TrackFlag
from auricle.cli.output_folder import OutputFolder
from auricle.errors import OptionError
from auricle.options import check_strength


def denoise(
    files: Files,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="Write DIR/<stem>.wav.")],
    format: Annotated[
        str,
        Option(
            "-f",
            "--format",
            metavar="wav|flac|same",
            help="same is the input's own container and name, with its picture and other tracks.",
        ),
    ] = "wav",
    strength: Annotated[
        float, Option(metavar="0..1", help="Less than 1 mixes the original back in.")
    ] = 1.0,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="START-END", help="Leave a stretch as it is, such as 0-0:30. May be repeated."
        ),
    ] = None,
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

    if (format := format.lower()) not in (*AUDIO_FORMATS, "same"):
        raise OptionError(f"format must be {', '.join(AUDIO_FORMATS)} or same, not {format!r}")
    if format == "same" and STDIN in files:
        raise OptionError("-f same needs a file, as standard input has no name")
    check_strength(strength)
    kept = [span_of(stretch) for stretch in keep or []]
    denoiser = Denoiser(model, causal=causal, threads=threads)
    track = options["track"]
    suffixes = {file: Path(file).suffix[1:] if format == "same" else format for file in files}
    outputs = {
        suffix: OutputFolder(output, [x for x in files if suffixes[x] == suffix], [suffix])
        for suffix in dict.fromkeys(suffixes.values())
    }

    def work(file: str) -> None:
        def clean_into(path: Path) -> None:
            with progress_bar(Path(file).name, shown=not quiet) as on_progress:
                denoiser.write(
                    source_of(file),
                    path,
                    strength=strength,
                    track=track,
                    keep=kept,
                    on_progress=on_progress,
                )

        outputs[suffixes[file]].write(file, clean_into)

    for_each_file(files, work)
