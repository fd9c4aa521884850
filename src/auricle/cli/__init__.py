"""The `auricle` command: a thin shell over the API."""

import functools
import io
import os
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

from auricle import __version__, heap
from auricle.cli import batch, compress, lab, labels, live, runtime, scores, serve, studies, voices
from auricle.cli.console import describe, say
from auricle.errors import AuricleError, AuricleWarning, OptionError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: list[Callable[..., None]] = [
    *(runtime.transcribe, runtime.diarize, runtime.denoise, labels.emotion, labels.classify),
    *(runtime.convert, runtime.download, scores.evaluate, lab.train, lab.export),
    *(compress.compress, serve.serve, live.live),
]
for command in _COMMANDS:
    app.command()(command)
app.command(cls=batch.Command)(batch.batch)
app.add_typer(voices.app, name="voices")
app.add_typer(studies.app, name="study")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"auricle {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Who said what, when and how: offline, on a plain CPU."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # NumPy's BLAS starts a spinning thread for each core on import, whatever --threads says.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    heap.share()
    say_once = functools.cache(say)
    warnings.simplefilter("always", AuricleWarning)
    warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {message}")
    try:
        app([_as_path(argument) for argument in sys.argv[1:]], prog_name="auricle")
    except (AuricleError, OSError, MemoryError) as error:
        say(f"error: {describe(error)}")
        sys.exit(2 if isinstance(error, OptionError) else 1)


def _as_path(argument: str) -> str:
    """Let `auricle transcribe *.wav` work when a file's name starts with a dash."""
    is_file = argument.startswith("-") and "." in argument and os.path.isfile(argument)  # noqa: PTH113
    return f"{os.curdir}{os.sep}{argument}" if is_file else argument
