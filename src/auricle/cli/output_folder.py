"""Naming each input's outputs in the folder of `-o`, so that they destroy nothing."""

import errno
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from auricle.base.files import staging
from auricle.base.ownership import OccupiedError, Origin, State, publish, status
from auricle.cli.console import error_message, print_message
from auricle.cli.options import STDIN
from auricle.errors import AudioError, AuricleError, OptionError, warn
from auricle.formats import FORMATS

_FORMATS_WITH_STEM = ("rttm", "html", "docx", "md", "eaf")
"""Their content holds the stem, so under another stem they are written anew."""
_STDIN_ORIGIN = Origin(STDIN, "", "", "")


class WriteError(AuricleError):
    """The outputs of one input cannot be written."""


def stem_of(file: str) -> str:
    """The stem that an input's outputs get, unless it is taken."""
    return "stdin" if file == STDIN else Path(file).stem


class OutputFolder:
    """The folder of `-o`, which finds each input a stem under which its outputs destroy nothing.

    All outputs of an input share one: its own, or else the first free one of `stem-2`, `stem-3`
    and so on. Names are compared without case, because many file systems ignore it.
    """

    def __init__(
        self,
        folder: Path,
        files: Sequence[str],
        chosen: Sequence[str],
        *,
        converting: bool = False,
        also_read: Sequence[Path] = (),
        stem_of: Callable[[str], str] = stem_of,
    ) -> None:
        """Make the folder, so that one of no use fails before the work.

        `chosen` are the formats to write. `converting` says that the files are transcripts.
        `also_read` are further inputs: none is replaced, and the outputs are as private as they.
        """
        if folder.exists() and not folder.is_dir():
            raise OptionError(f"{folder}: -o needs a folder, and this is a file")
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))
        self._folder, self._chosen, self._converting = folder, chosen, converting
        self._also_read, self._stem_of = also_read, stem_of
        self._inputs = {
            os.path.realpath(file).casefold() for file in (*files, *map(str, also_read))
        }
        self._reserved = {stem_of(file).casefold() for file in files}
        self._taken: set[str] = set()
        self._warned: dict[str, str] = {}
        for file in files:
            with suppress(OSError):  # It comes up again at that file's turn.
                self._warn_if_output_is_input(file)

    def write(self, file: str, writer: Callable[[Path], None], more: Sequence[str] = ()) -> None:
        """Call `writer` with a path for each format of `file`, and publish what it writes.

        This file gets the formats in `more` beside the chosen ones.
        """
        try:
            with staging(self._folder) as stage:
                try:
                    self._write(file, writer, stage, more)
                except AudioError as error:
                    raise AudioError(str(error).replace(str(stage), str(self._folder))) from error
        except OSError as error:
            raise WriteError(f"cannot write {error_message(error)}") from error

    def _write(
        self, file: str, writer: Callable[[Path], None], stage: Path, more: Sequence[str]
    ) -> None:
        origin, obstacles, staged = self._origin(file), [], dict[str, Path]()
        relatives = [self._folder / f"{self._stem_of(file)}.{x}" for x in {*FORMATS, *self._chosen}]
        relatives += [Path(file)] if self._converting else self._also_read
        for stem in self._stems(file):
            paths = self._paths(stem, more)
            try:
                for path in paths.values():
                    self._check_free(path, origin)
                for format, path in paths.items():
                    if format not in staged or format in _FORMATS_WITH_STEM:
                        staged[format] = stage / path.name
                        writer(staged[format])
                files = {path: staged[format] for format, path in paths.items()}
                replaced = publish(files, origin, as_private_as=relatives)
                break
            except OccupiedError as error:
                if error.path not in paths.values():
                    raise
                obstacles.append(error)
                staged = {format: path for format, path in staged.items() if path.exists()}
        self._taken.add(stem.casefold())
        if obstacles:
            self._warn_of_stem(file, stem, obstacles[0])
        if replaced:
            print_message(
                f"replaced in {self._folder}: {', '.join(path.name for path in replaced)}"
            )

    def _warn_if_output_is_input(self, file: str) -> None:
        """Say before any work which stem a file gets, if its own would overwrite an input."""
        if inputs := [x for x in self._paths(self._stem_of(file)).values() if self._is_input(x)]:
            origin = self._origin(file)
            for stem in self._stems(file):
                paths = self._paths(stem).values()
                if not any(self._is_input(x) or status(x).obstacle(origin) for x in paths):
                    self._warn_of_stem(file, stem, OccupiedError(inputs[0], "is an input"))
                    return

    def _warn_of_stem(self, file: str, stem: str, obstacle: OccupiedError) -> None:
        if self._warned.get(file) != stem:
            self._warned[file] = stem
            warn(f"{file}: its outputs are named {stem}, as {obstacle.path} {obstacle.reason}")

    def _paths(self, stem: str, more: Sequence[str] = ()) -> dict[str, Path]:
        return {x: self._folder / (f"{stem}.{x}" if x else stem) for x in (*self._chosen, *more)}

    def _is_input(self, path: Path) -> bool:
        return os.path.realpath(path).casefold() in self._inputs

    def _origin(self, file: str) -> Origin:
        if file == STDIN:
            return _STDIN_ORIGIN
        # What is made from a transcript of ours, corrected or not, belongs to its recording.
        return (self._converting and status(Path(file)).origin) or Origin.of(Path(file))

    def _stems(self, file: str) -> Iterator[str]:
        """The stems to try in turn. A numbered one that is another input's own is left out."""
        yield self._stem_of(file)
        for number in count(2):
            if (stem := f"{self._stem_of(file)}-{number}").casefold() not in self._reserved:
                yield stem

    def _check_free(self, path: Path, origin: Origin) -> None:
        if path.stem.casefold() in self._taken:
            raise OccupiedError(path, "has the stem of another input")
        if self._is_input(path):
            raise OccupiedError(path, "is an input")
        # A file with no record may turn out to have the new bytes already.
        if (found := status(path)).state is not State.FOREIGN and (why := found.obstacle(origin)):
            raise OccupiedError(path, why)
