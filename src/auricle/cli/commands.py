"""The commands, and what is done around each: arguments, warnings and errors."""

import functools
import glob
import io
import logging
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from auricle import __version__
from auricle.base import heap
from auricle.cli import (
    batch,
    classify,
    compress,
    convert,
    denoise,
    evaluate,
    lab,
    live,
    serve,
    studies,
    transcribe,
    voices,
    workspace,
)
from auricle.cli.console import MessageHandler, error_message, print_message
from auricle.cli.options import with_declared_flags
from auricle.errors import AuricleError, AuricleWarning, OptionError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: list[Callable[..., None]] = [
    *(
        workspace.app,
        transcribe.transcribe,
        transcribe.diarize,
        transcribe.align,
        denoise.denoise,
        classify.emotion,
        classify.classify,
    ),
    *(convert.convert, transcribe.download, evaluate.evaluate, lab.train, lab.export),
    *(lab.calibrate, compress.compress, live.live),
]


def _with_common_steps(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command to refuse `-` as a folder, and first to delete expired resume folders."""

    @functools.wraps(command)
    def checked(**arguments: object) -> None:
        from auricle.pipeline import resume_folders

        if Path("-") in (arguments.get("output"), arguments.get("store")):
            raise OptionError("this command needs a folder, and - stands for standard output")
        resume_folders.expire()
        command(**arguments)

    return checked


for command in _COMMANDS:
    app.command()(command)
# Not AURICLE_PORT and the like, which Kubernetes sets for any service named auricle.
app.command(context_settings={"auto_envvar_prefix": "AURICLE_SERVE"})(serve.serve)
app.command(cls=batch.BatchCommand)(batch.batch)
app.add_typer(voices.app, name="voices")
app.add_typer(studies.app, name="study")
for group in (app, voices.app, studies.app):
    for entry in group.registered_commands:
        entry.callback = entry.callback and _with_common_steps(with_declared_flags(entry.callback))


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


def run() -> None:
    """Run the command in `sys.argv`. A known error is one line, and exit status 1 or 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # NumPy's BLAS starts a spinning thread for each core on import, whatever --threads says.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    heap.share()
    print_once = functools.cache(print_message)
    warnings.simplefilter("always", AuricleWarning)
    warnings.showwarning = lambda message, *_, **__: print_once(f"warning: {message}")
    log = logging.getLogger("auricle")
    log.setLevel(logging.INFO)
    log.addHandler(MessageHandler(print_once))
    sys.argv[1:] = map(_as_path, sys.argv[1:])
    try:
        app(prog_name="auricle")  # Given no arguments, Typer expands `*.wav` on Windows.
    except (AuricleError, OSError, MemoryError) as error:
        print_message(f"error: {error_message(error)}")
        sys.exit(2 if isinstance(error, OptionError) else 1)


def _as_path(argument: str) -> str:
    """Keep a file's name from being read as an option (`-a.wav`) or a pattern (`a[1].wav`)."""
    if not os.path.exists(argument):  # noqa: PTH110  (never raises)
        return argument
    if argument.startswith("-") and "." in argument:
        argument = f"{os.curdir}{os.sep}{argument}"
    return glob.escape(argument) if os.name == "nt" else argument
