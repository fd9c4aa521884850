"""`auricle denoise`."""

import sys
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, cast

from typer import Option

from auricle.base.clock import span_of
from auricle.cli.console import progress_bar
from auricle.cli.inputs import for_each_file, source_of
from auricle.cli.options import STDIN, Files, Quiet, TrackFlag
from auricle.cli.output_folder import OutputFolder
from auricle.errors import OptionError
from auricle.options import check_strength

_RAW_RATE = 16_000


def denoise(
    files: Files,
    output: Annotated[
        str,
        Option(
            "-o",
            "--output",
            metavar="DIR",
            help="Write DIR/<stem>.wav. With - for both, it is a filter in a pipe.",
        ),
    ],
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
    rate: Annotated[
        int | None, Option(metavar="HZ", help="In a pipe: the samples are raw, at this rate.")
    ] = None,
    encoding: Annotated[
        str | None,
        Option(metavar="s16le|s24le|s32le|f32le", help="That of raw samples.  [default: s16le]"),
    ] = None,
    channels: Annotated[
        int | None, Option(metavar="N", help="Those of raw samples.  [default: 1]")
    ] = None,
    *,
    options: TrackFlag,
    threads: Annotated[int, Option(metavar="N", help="CPU threads.")] = 1,
    quiet: Quiet = False,
) -> None:
    """Take the noise out of each recording. Its rate, channels and length stay."""
    from auricle.audio.writing import AUDIO_FORMATS
    from auricle.denoising.denoiser import Denoiser

    is_raw = (rate, encoding, channels) != (None, None, None)
    if output == STDIN:
        if files != [STDIN]:
            raise OptionError("give -o a folder; standard output goes only with the input -")
        if keep or format.lower() == "flac":
            raise OptionError(
                "a pipe keeps its form and all of it is cleaned, so -f and --keep do not apply"
            )
        return _filter(
            model, causal, threads, strength, (rate, channels, encoding) if is_raw else None
        )
    if is_raw:
        raise OptionError("--rate, --encoding and --channels are for a pipe: denoise - -o -")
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
        suffix: OutputFolder(Path(output), [x for x in files if suffixes[x] == suffix], [suffix])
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

    return for_each_file(files, work)


def _filter(
    model: Path | None,
    causal: bool,
    threads: int,
    strength: float,
    raw: tuple[int | None, int | None, str | None] | None,
) -> None:
    from auricle.audio.sample_stream import SampleForm
    from auricle.denoising.network import GainNetwork
    from auricle.denoising.pipe import filter_pipe

    form = None
    if raw:
        rate, channels, encoding = raw
        form = SampleForm(
            _RAW_RATE if rate is None else rate,
            1 if channels is None else channels,
            encoding or "s16le",
        )
    if sys.stdout.isatty():
        raise OptionError("-o - writes samples, and standard output is a terminal")
    network = GainNetwork(model, threads, causal=causal)
    filter_pipe(
        cast(BufferedIOBase, source_of(STDIN)),
        sys.stdout.buffer,
        network,
        form,
        check_strength(strength),
    )
