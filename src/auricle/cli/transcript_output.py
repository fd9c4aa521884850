"""The transcripts of one call: which formats they get, and printing or writing them."""

import sys
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import IO

from auricle import formats
from auricle.base.files import write_text
from auricle.cli.inputs import for_each_file
from auricle.cli.output_folder import OutputFolder, stem_of
from auricle.errors import OptionError
from auricle.transcript import Transcript


def chosen_formats(asked: Sequence[str] | None, folder: Path | None) -> list[str]:
    """The formats that `-f` names, checked and each once.

    By default a `folder` gets every format but the large HTML page, and standard output gets text.
    """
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


def output_transcripts(
    files: Sequence[str],
    folder: Path | None,
    chosen: Sequence[str],
    transcript_of: Callable[[str], Transcript],
    *,
    audio: Callable[[str], str | Path | IO[bytes] | None] = lambda _: None,
    track: int | None = None,
    converting: bool = False,
    also_read: Sequence[Path] = (),
) -> None:
    """Write each file's transcript into `folder` in the `chosen` formats, or else print it.

    `audio` gives the recording that a file's HTML page embeds, of which `track` is taken.
    `converting` says that the files are themselves transcripts. `also_read` are further inputs.
    """
    outputs = folder and OutputFolder(
        folder, files, chosen, converting=converting, also_read=also_read
    )
    names = _distinct_names(files)

    def output_one(file: str) -> None:
        transcript = transcript_of(file)

        def render(format: str, stem: str) -> str:
            source = audio(file) if format == "html" else None
            return formats.render(transcript, format, stem, audio=source, track=track)

        if outputs:
            outputs.write(file, lambda path: write_text(path, render(path.suffix[1:], path.stem)))
            return
        if len(set(files)) > 1 and chosen[0] not in ("json", "rttm"):
            print(f"==> {file} <==")
        sys.stdout.write(render(chosen[0], names[file]))
        sys.stdout.flush()

    for_each_file(files, output_one)


def _distinct_names(files: Sequence[str]) -> dict[str, str]:
    """Each file's id in printed RTTM: its stem, with `-2` and so on where two would be the same."""
    stems = {file: "_".join(stem_of(file).split()) for file in files}
    taken, first, names = set(stems.values()), dict[str, str](), {}
    for file, stem in stems.items():
        if first.setdefault(stem, file) == file:
            names[file] = stem_of(file)
        else:
            names[file] = next(x for n in count(2) if (x := f"{stem}-{n}") not in taken)
            taken.add(names[file])
    return names
