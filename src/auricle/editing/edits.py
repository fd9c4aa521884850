"""The edits that a command's flags ask for, in the one order that is safe."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, TypedDict

from auricle.editing.cleaning import clean
from auricle.editing.lists import LIST_SUFFIXES, Report, read_list
from auricle.editing.redaction import Redactor
from auricle.editing.replacement import replace_text
from auricle.editing.speakers import checked_speaker, rename_speakers
from auricle.errors import OptionError
from auricle.options import Option
from auricle.transcript import Transcript


def _new_names(pairs: Iterable[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for pair in pairs:
        old, sign, new = map(str.strip, pair.partition("="))
        if not (old and sign):
            raise OptionError(f"--rename takes OLD=NEW, not {pair!r}")
        if names.setdefault(old, checked_speaker(new)) != checked_speaker(new):
            raise OptionError(f"--rename gives {old!r} two names")
    return names


def _pseudonyms(entries: Iterable[str]) -> dict[str, str | None]:
    names: dict[str, str | None] = {}
    for entry in entries:
        if entry.lower().endswith(LIST_SUFFIXES) or ("/" in entry and Path(entry).is_file()):
            if not (listed := read_list(Path(entry), needs_new=False)):
                raise OptionError(f"{entry}: lists nothing to redact")
            names |= listed
        else:
            name, _, pseudonym = entry.partition("=")
            names[name] = pseudonym or None
    return names


class EditOptions(TypedDict, total=False):
    """What the commands can do to a transcript before they write it."""

    rename: Annotated[
        Mapping[str, str] | None,
        Option(
            None,
            "Rename a speaker; two with one name are merged. May be repeated.",
            "OLD=NEW",
            repeated=True,
            normalise=_new_names,
        ),
    ]
    replace: Annotated[
        Mapping[str, str] | None,
        Option(
            None,
            "Replace text from a list, with OLD=NEW on each line.",
            "FILE",
            path=True,
            normalise=lambda path: read_list(path, needs_new=True),
        ),
    ]
    clean: Annotated[bool, Option(False, "Remove fillers, stutters and false starts.")]
    redact: Annotated[
        Mapping[str, str | None] | None,
        Option(
            None,
            "Take a name out of the text and the sound: NAME, NAME=PSEUDONYM, or a .txt or .csv "
            "file of such lines. May be repeated.",
            "TEXT",
            repeated=True,
            normalise=_pseudonyms,
        ),
    ]


class Edits:
    """Checked options, to be applied to any number of transcripts."""

    def __init__(self, options: EditOptions) -> None:
        self._options = options
        self._redactor = Redactor(names) if (names := options.get("redact")) else None

    @property
    def redacts(self) -> bool:
        """Whether any name is taken out."""
        return self._redactor is not None

    def applied(self, transcript: Transcript, report: Report, *, strict: bool = True) -> Transcript:
        """Rename, replace, clean and redact. Unless `strict`, an unknown speaker is only reported.

        Redacting comes last, so that no other edit brings a name back.
        """
        names = dict(self._options.get("rename") or {})
        for old in [] if strict else [x for x in names if x not in transcript.speakers]:
            report(f"there is no speaker {old!r} to rename")
            del names[old]
        if names:
            transcript = rename_speakers(transcript, names)
        if replacements := self._options.get("replace"):
            transcript = replace_text(self._marked(transcript), replacements, report=report)
        if self._options.get("clean"):
            transcript = clean(self._marked(transcript), report=report)
        return self._redactor.redacted(transcript, report) if self._redactor else transcript

    def file_name(self, stem: str) -> str:
        """A stem for the outputs that shows no redacted name."""
        return self._redactor.file_name(stem) if self._redactor else stem

    def _marked(self, transcript: Transcript) -> Transcript:
        return self._redactor.marked(transcript) if self._redactor else transcript
