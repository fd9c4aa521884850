"""The transcripts of one call: which formats they get, and printing or writing them."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import IO

from auricle import formats
from auricle.base.files import atomic_file
from auricle.cli.console import print_message
from auricle.cli.inputs import for_each_file
from auricle.cli.output_folder import OutputFolder, stem_of
from auricle.editing.edits import Edits
from auricle.errors import OptionError
from auricle.formats.options import FormatOptions
from auricle.transcript import Transcript

Audio = str | Path | IO[bytes] | None


def chosen_formats(asked: Sequence[str] | None, folder: Path | None) -> list[str]:
    """The formats that `-f` names, checked and each once.

    By default a `folder` gets the usual formats, and standard output gets text.
    """
    usual = formats.USUAL_FORMATS if folder else ["txt"]
    names = [name.strip() for text in asked or usual for name in text.split(",")]
    chosen = [
        format
        for name in names
        for format in (formats.FORMATS if name.lower() == "all" else [formats.checked_format(name)])
    ]
    if len(set(chosen)) > 1 and folder is None:
        raise OptionError("only one format can be printed; give -o DIR to write several")
    if "docx" in chosen and folder is None:
        raise OptionError("a Word file cannot be printed; give -o DIR")
    return list(dict.fromkeys(chosen))


@dataclass(frozen=True)
class TranscriptOutput:
    """Where the transcripts of one call go, in which formats, and what is done to them first."""

    folder: Path | None
    """None prints them."""
    chosen: Sequence[str]
    edits: Edits = field(default_factory=lambda: Edits({}))
    style: FormatOptions = field(default_factory=FormatOptions)
    track: int | None = None

    @property
    def reads_audio(self) -> bool:
        """Whether a recording is read again after its transcript is made."""
        return "html" in self.chosen or self.edits.redacts

    def run(
        self,
        files: Sequence[str],
        transcript_of: Callable[[str], Transcript],
        audio: Callable[[str], Audio],
        *,
        converting: bool = False,
        also_read: Sequence[Path] = (),
    ) -> None:
        """Edit each file's transcript, and write or print it.

        `audio` gives a file's recording, if there is one. `converting` says that the files are
        themselves transcripts. `also_read` are further inputs.
        """

        def shown_stem(file: str) -> str:
            return self.edits.file_name(stem_of(file))

        outputs = self.folder and OutputFolder(
            self.folder,
            files,
            self.chosen,
            converting=converting,
            also_read=also_read,
            stem_of=shown_stem,
        )
        names = _distinct_names({file: shown_stem(file) for file in files})

        def output_one(file: str) -> None:
            def report(line: str) -> None:
                print_message(f"{file}: {line}")

            # Hours of recognising are not thrown away for a speaker who did not turn up.
            transcript = self.edits.applied(transcript_of(file), report, strict=converting)
            if shown_stem(file) != stem_of(file):
                report(f"its name shows what is redacted, so it is called {shown_stem(file)}")
            if outputs:
                is_bleeped = transcript.redacted is not None and audio(file) is not None
                outputs.write(
                    file, lambda x: self._write(transcript, x, audio(file)), ["wav"] * is_bleeped
                )
                return
            if len(set(files)) > 1 and self.chosen[0] not in ("json", "rttm"):
                print(f"==> {names[file] if self.edits.redacts else file} <==", flush=True)
            sys.stdout.buffer.write(
                self._encoded(transcript, self.chosen[0], names[file], audio(file))
            )
            sys.stdout.buffer.flush()

        for_each_file(files, output_one)

    def _write(self, transcript: Transcript, path: Path, audio: Audio) -> None:
        if path.suffix == ".wav":
            from auricle.audio.writing import write_bleeped

            assert audio is not None
            write_bleeped(audio, path, transcript.redacted or (), self.track)
            return
        with atomic_file(path) as file:
            file.write(self._encoded(transcript, path.suffix[1:], path.stem, audio))

    def _encoded(self, transcript: Transcript, format: str, stem: str, audio: Audio) -> bytes:
        return formats.encode(
            transcript,
            format,
            stem,
            audio=audio,
            track=self.track,
            folder=self.folder,
            **self.style,
        )


def _distinct_names(given: Mapping[str, str]) -> dict[str, str]:
    """Each file's id in printed RTTM: its stem, with `-2` and so on where two would be the same."""
    stems = {file: "_".join(stem.split()) for file, stem in given.items()}
    taken, first, names = set(stems.values()), dict[str, str](), {}
    for file, stem in stems.items():
        if first.setdefault(stem, file) == file:
            names[file] = given[file]
        else:
            names[file] = next(x for n in count(2) if (x := f"{stem}-{n}") not in taken)
            taken.add(names[file])
    return names
