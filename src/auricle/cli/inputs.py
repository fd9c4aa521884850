"""The input files of one call: reading standard input, and going on past a file that fails."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import IO, cast

import typer

from auricle.base.files import named
from auricle.cli.console import print_message
from auricle.cli.options import STDIN
from auricle.cli.output_folder import WriteError
from auricle.errors import AudioError, FormatError


def source_of(file: str) -> str | IO[bytes]:
    """The audio source that an argument names: its path, or standard input for `-`."""
    if file != STDIN:
        return file
    if sys.stdin is None or sys.stdin.isatty():
        raise AudioError("-: nothing is piped to standard input")
    return sys.stdin.buffer


@contextmanager
def input_sources(*, read_twice: bool) -> Iterator[Callable[[str], str | IO[bytes]]]:
    """Yield a function like `source_of`.

    With `read_twice` it copies standard input to a temporary file, and rewinds that on each call.
    """
    with ExitStack() as stack:

        @cache
        def stdin_copy() -> IO[bytes]:
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(cast(IO[bytes], source_of(STDIN)), copy)
            return copy

        def source(file: str) -> str | IO[bytes]:
            if file != STDIN or not read_twice:
                return source_of(file)
            stdin_copy().seek(0)
            return named(stdin_copy(), "<stdin>")

        yield source


def for_each_file(files: Sequence[str], work: Callable[[str], None]) -> None:
    """Call `work` once for each file. A bad one gets a line, and exit status 1 after the others."""
    failed = False
    for file in dict.fromkeys(files):
        try:
            work(file)
        except (AudioError, FormatError, WriteError) as error:
            print_message(f"error: {error}")
            failed = True
    if failed:
        raise typer.Exit(1)
