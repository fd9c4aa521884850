"""Working through the files of one call: where each result goes, and what a failure does."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from typing import IO, cast

import typer

from auricle import formats
from auricle.base.files import named, write_text
from auricle.cli.console import print_message
from auricle.cli.options import STDIN
from auricle.cli.output_folder import OutputFolder, WriteError, stem_of
from auricle.errors import AudioError, FormatError, OptionError
from auricle.transcript import Transcript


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
    *,
    converting: bool = False,
) -> None:
    """Write or print the transcript that `work` makes of each file. A page holds its `audio`."""
    outputs = folder and OutputFolder(folder, files, chosen, converting=converting)
    names = _distinct_names(files)

    def one(file: str) -> None:
        transcript = work(file)

        def render(format: str, stem: str) -> str:
            sound = audio(file) if format == "html" else None
            return formats.render(transcript, format, stem, audio=sound, track=track)

        if outputs:
            outputs.write(file, lambda path: write_text(path, render(path.suffix[1:], path.stem)))
            return
        if len(set(files)) > 1 and chosen[0] not in ("json", "rttm"):
            print(f"==> {file} <==")
        sys.stdout.write(render(chosen[0], names[file]))
        sys.stdout.flush()

    for_each(files, one)


def _distinct_names(files: Sequence[str]) -> dict[str, str]:
    """What printed RTTM calls each file: its stem, with `-2` and so on where two would be one."""
    stems = {file: "_".join(stem_of(file).split()) for file in files}
    taken, first, names = set(stems.values()), dict[str, str](), {}
    for file, stem in stems.items():
        if first.setdefault(stem, file) == file:
            names[file] = stem_of(file)
        else:
            names[file] = next(x for n in count(2) if (x := f"{stem}-{n}") not in taken)
            taken.add(names[file])
    return names


def for_each(files: Sequence[str], work: Callable[[str], None]) -> None:
    """Give `work` each file once. A bad file does not stop the others."""
    failed = False
    for file in dict.fromkeys(files):
        try:
            work(file)
        except (AudioError, FormatError, WriteError) as error:
            print_message(f"error: {error}")
            failed = True
    if failed:
        raise typer.Exit(1)
