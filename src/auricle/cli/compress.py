"""`auricle compress`. It needs the `compress` extra."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from auricle.cli.console import print_message
from auricle.cli.lab import TorchThreads
from auricle.errors import OptionError

_METHODS = "auto, mixed, int4, int8, float16, tensor-train, tucker or svd"


def compress(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A folder, a hub id, or a Whisper's name such as base.")
    ],
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="A new folder, or an earlier result.")
    ],
    ratio: Annotated[
        float | None,
        Option(
            metavar="R",
            help="At least how many times smaller than in float32 the table's bytes must be.  "
            "[default: 6; 2 for tensor-train, tucker and svd]",
        ),
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help=f"{_METHODS}. auto takes the one that measures best.")
    ] = "auto",
    basis: Annotated[
        str | None,
        Option(
            metavar="calibrated|none",
            help="With none, a method is as published.  [default: calibrated; none for float16]",
        ),
    ] = None,
    error: Annotated[
        float | None,
        Option(
            metavar="E", help="For tensor-train, in place of --ratio: each row's relative error."
        ),
    ] = None,
    shape: Annotated[
        str | None,
        Option(metavar="8,8,12", help="For tensor-train and tucker.  [default: the best found]"),
    ] = None,
    ranks: Annotated[
        str | None, Option(metavar="4,8", help="For --shape, in place of --ratio.")
    ] = None,
    input_only: Annotated[
        bool, Option("--input-only", help="Leave the output layer dense, even if it is tied.")
    ] = False,
    calibration: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Your text, or for Whisper a recording, to calibrate and check on. May be "
            "repeated.  [default: the model writes its own]",
        ),
    ] = None,
    calibration_tokens: Annotated[
        int, Option(metavar="N", help="How much text to calibrate on.")
    ] = 4096,
    threads: TorchThreads = None,
    quiet: Annotated[
        bool, Option("-q", "--quiet", help="No progress; warnings still show.")
    ] = False,
) -> None:
    """Shrink a model's token table without training, and say what it cost."""
    from auricle.compress import compress_model

    report = compress_model(
        model,
        output,
        ratio=ratio,
        method=method,
        basis=basis,
        error=error,
        shape=_sizes("shape", shape),
        ranks=_sizes("ranks", ranks),
        input_only=input_only,
        calibration=calibration or (),
        calibration_tokens=calibration_tokens,
        threads=threads,
        progress=(lambda step: None) if quiet else print_message,
    )
    print(report)


def _sizes(name: str, text: str | None) -> tuple[int, ...] | None:
    """Parse the value of the option `name`, such as 8,8,12 or 8x96."""
    try:
        return None if text is None else tuple(map(int, text.replace("x", ",").split(",")))
    except ValueError as error:
        raise OptionError(f"{name} must be whole numbers with commas, not {text!r}") from error
