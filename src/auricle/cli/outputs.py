"""Working through the files of one call: where each result goes, and what a failure does."""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import IO, cast

import typer

from auricle import formats
from auricle.cli.console import describe, say
from auricle.errors import AudioError, FormatError, OptionError, warn
from auricle.files import named
from auricle.transcript import Transcript

STDIN = "-"


def source_of(file: str) -> str | IO[bytes]:
    if file != STDIN:
        return file
    if sys.stdin is None or sys.stdin.isatty():
        raise AudioError("-: nothing is piped to standard input")
    return sys.stdin.buffer


@contextmanager
def sources(*, twice: bool) -> Iterator[Callable[[str], str | IO[bytes]]]:
    """`source_of`. To be read `twice`, standard input is first copied to a temporary file."""
    with ExitStack() as stack:

        @cache
        def kept() -> IO[bytes]:
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(cast(IO[bytes], source_of(STDIN)), copy)
            return copy

        def source(file: str) -> str | IO[bytes]:
            if file != STDIN or not twice:
                return source_of(file)
            kept().seek(0)
            return named(kept(), "<stdin>")

        yield source


def chosen_formats(asked: Sequence[str] | None, folder: Path | None) -> list[str]:
    """By default a folder gets every format but the large page, and the terminal gets text."""
    usual = [name for name in formats.FORMATS if name != "html"] if folder else ["txt"]
    names = [name.strip() for text in asked or usual for name in text.split(",")]
    chosen = [
        format
        for name in names
        for format in (formats.FORMATS if name.lower() == "all" else [formats.checked_format(name)])
    ]
    if len(set(chosen)) > 1 and folder is None:
        raise OptionError("only one format can be printed; give -o DIR to write several")
    return list(dict.fromkeys(chosen))


def deliver(
    files: Sequence[str],
    folder: Path | None,
    chosen: Sequence[str],
    work: Callable[[str], Transcript],
    audio: Callable[[str], str | Path | IO[bytes] | None] = lambda _: None,
    track: int | None = None,
) -> None:
    """Write or print the transcript that `work` makes of each file. A page holds its `audio`."""

    def one(file: str, stem: str) -> bool:
        transcript = work(file)
        sound = audio(file) if "html" in chosen else None
        if folder:
            return write(
                folder, stem, chosen, partial(formats.write, transcript, audio=sound, track=track)
            )
        if len(set(files)) > 1 and chosen[0] not in ("json", "rttm"):
            print(f"==> {file} <==")
        sys.stdout.write(formats.render(transcript, chosen[0], stem, audio=sound, track=track))
        sys.stdout.flush()
        return True

    for_each(files, folder, chosen, one)


def for_each(
    files: Sequence[str],
    folder: Path | None,
    chosen: Sequence[str],
    work: Callable[[str, str], bool],
) -> None:
    """Give `work` each file and a stem for its outputs. A bad file does not stop the others."""
    if folder:
        _check_writable(folder)
    files, failed = list(dict.fromkeys(files)), False
    for file, stem in zip(files, _stems(files, folder, chosen), strict=True):
        try:
            failed |= not work(file, stem)
        except (AudioError, FormatError) as error:
            say(f"error: {error}")
            failed = True
    if failed:
        raise typer.Exit(1)


def write(folder: Path, stem: str, chosen: Sequence[str], writer: Callable[[Path], None]) -> bool:
    """Whether all could be written."""
    replaced = []
    for path in (folder / f"{stem}.{format}" for format in chosen):
        try:
            replaced += [path.name] if path.exists() else []
            writer(path)
        except OSError as error:
            say(f"error: cannot write {path}: {str(error.strerror or describe(error)).lower()}")
            return False
    if replaced:
        say(f"replaced in {folder}: {', '.join(replaced)}")
    return True


def _check_writable(folder: Path) -> None:
    """Fail before the work is done, not after."""
    if folder.exists() and not folder.is_dir():
        raise OptionError(f"{folder}: -o needs a folder, and this is a file")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))


def _stems(files: Sequence[str], folder: Path | None, chosen: Sequence[str]) -> list[str]:
    """A stem for each file's outputs, such that none lands on an input or on another output."""
    natural = ["stdin" if file == STDIN else Path(file).stem for file in files]
    if folder is None:
        return natural
    # Case is folded because many file systems fold it.
    inputs = {os.path.realpath(file).casefold() for file in files}
    reserved, taken, stems = {stem.casefold() for stem in natural}, set[str](), []

    def is_free(stem: str) -> bool:
        targets = (os.path.realpath(folder / f"{stem}.{format}") for format in chosen)
        return stem.casefold() not in taken and inputs.isdisjoint(map(str.casefold, targets))

    for file, wanted in zip(files, natural, strict=True):
        stem, number = wanted, 1
        while not is_free(stem) or (number > 1 and stem.casefold() in reserved):
            number += 1
            stem = f"{wanted}-{number}"
        if stem != wanted:
            warn(f"{file}: its outputs are named {stem}, as {wanted} would overwrite another file")
        taken.add(stem.casefold())
        stems.append(stem)
    return stems
