"""Reading the references, or the outputs, into one annotation for each recording."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from auricle.base.clock import Span
from auricle.base.text import joined
from auricle.errors import OptionError
from auricle.evaluation.normalisers import TextNormaliser
from auricle.evaluation.pairing import canonical_name, files_below, match_names, warn_of_names
from auricle.evaluation.regions import subtract_spans
from auricle.formats import rttm, rttm_reader, stm, txt_reader
from auricle.transcript import Segment, Transcript, Turn

# Of two files that hold the same thing, the later kind counts.
_SUFFIXES = (".txt", ".stm", ".json", ".rttm")
# How many letters after a prefix's colon must match too, to find it in the other side's text.
_CONTEXT_LETTERS = 2


@dataclass
class Annotation:
    """The words and speaker turns of one recording. Each is None if no file gives it."""

    segments: Sequence[Segment] | None = None
    turns: Sequence[Turn] | None = None
    language: str | None = None
    kind: str = ".json"
    """The suffix of the file that gave the words. `.stm` has markup, and `.txt` no times."""
    ambiguous_prefixes: Mapping[int, str] = field(default_factory=dict)
    """By segment, a prefix that was taken off as a label and may have been speech."""
    excluded_words: Sequence[Span] = ()
    """The regions, in order, in which words are not scored."""
    excluded_turns: Sequence[Span] = ()
    """The regions in which turns are not scored."""

    @property
    def text(self) -> str:
        """All the words as one text, in the order of the file."""
        return joined([segment.text for segment in self.segments or ()])

    @property
    def by_speaker(self) -> list[str]:
        """Each speaker's text, in the order of time. Words without a speaker make one more."""
        texts = defaultdict(list)
        for segment in sorted(self.segments or (), key=lambda segment: segment.start):
            texts[segment.speaker].append(segment.text)
        return [joined(own) for own in texts.values()]

    @property
    def speakers(self) -> int:
        """The number of different speakers in the turns."""
        return len({turn.speaker for turn in self.turns or ()})

    @property
    def attributed(self) -> bool:
        """Whether the words have speakers."""
        if self.segments is None or self.kind == ".txt":
            return False
        return not self.segments or any(segment.speaker is not None for segment in self.segments)

    def with_spoken_prefixes(self, other: "Annotation") -> "Annotation":
        """A copy with each ambiguous prefix put back that `other` has as speech."""
        if not self.ambiguous_prefixes:
            return self
        segments, spoken = list(self.segments or ()), _letters(other.text)
        for index, prefix in self.ambiguous_prefixes.items():
            text = segments[index].text
            if _letters(prefix) + _letters(text)[:_CONTEXT_LETTERS] in spoken:
                segments[index] = replace(segments[index], text=prefix + text)
        return replace(self, segments=segments, ambiguous_prefixes={})


class Entry(NamedTuple):
    """The annotation that one file gives for one recording."""

    path: Path
    name: str
    """The file's path below the folder without its suffix, or the recording's name inside it."""
    annotation: Annotation
    alone: bool = True
    """Whether the file is about this recording only."""
    file_id: str | None = None
    """The id that an STM or RTTM file about a single recording gives it."""


def read_entries(source: Path, skipping: Path | None = None) -> list[Entry]:
    """Read a file, or all files in a folder and its subfolders but `skipping`."""
    if not source.exists():
        raise OptionError(f"{source}: no such file or folder")
    root = source if source.is_dir() else source.parent
    files = list(files_below(source, skipping)) if source.is_dir() else [source]
    names = {path: path.relative_to(root).with_suffix("").as_posix() for path in files}
    entries = [
        entry
        for kind in _SUFFIXES
        for path in files
        if path.suffix.lower() == kind
        for entry in _entries(path, names[path])
    ]
    if not entries:
        raise OptionError(f"{source}: expected {', '.join(_SUFFIXES)} files")
    # A recording or its subtitles beside a file that was read are no loss. A scoring map is.
    known = {canonical_name(entry.name) for entry in entries}
    unread = [
        name + path.suffix
        for path, name in names.items()
        if path.suffix.lower() not in _SUFFIXES
        and (
            path.suffix == ".uem"
            or known.isdisjoint(map(canonical_name, (name, name + path.suffix)))
        )
    ]
    warn_of_names(unread, f"files in {source} are not {', '.join(_SUFFIXES)} and are left out")
    return entries


def by_recording(entries: Sequence[Entry], expected: Collection[str] = ()) -> dict[str, Annotation]:
    """Combine the entries into one annotation for each recording's name.

    `expected` are the names on the other side, which tell whether a file goes by its file id.
    """
    entries = list(_by_file_id_if_stem_is_unknown(entries, expected))
    stems = match_names(
        {x.name for x in entries if not x.alone}, {x.name for x in entries if x.alone}
    )
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.name if entry.alone else stems.get(entry.name, entry.name)].append(entry)
    overridden = [str(path) for group in groups.values() for path in _overridden(group)]
    warn_of_names(
        overridden, "files are left out for a .json or .stm of the same name with other words"
    )
    return {name: _combined(name, group) for name, group in groups.items()}


def _by_file_id_if_stem_is_unknown(
    entries: Sequence[Entry], expected: Collection[str]
) -> Iterator[Entry]:
    """Name an entry by its file id if the other side knows only that, as for an `all.stm`."""
    known = {canonical_name(form) for name in expected for form in (name, name.rpartition("/")[2])}
    for entry in entries:
        file_id = entry.file_id or entry.path.stem
        if canonical_name(entry.path.stem) not in known and canonical_name(file_id) in known:
            yield entry._replace(name=file_id, alone=False)
        else:
            yield entry


def _entries(path: Path, name: str) -> list[Entry]:
    """Read one file. A single recording takes the file's `name`, and several their file ids."""
    match path.suffix.lower():
        case ".txt":
            lines = txt_reader.read(path)
            ambiguous_prefixes = {
                index: line.doubtful for index, line in enumerate(lines) if line.doubtful
            }
            segments = [Segment(0, 0, line.text) for line in lines]
            return [
                Entry(
                    path,
                    name,
                    Annotation(segments, kind=".txt", ambiguous_prefixes=ambiguous_prefixes),
                )
            ]
        case ".json":
            return [Entry(path, name, _of_transcript(Transcript.load(path)))]
        case ".stm":
            found = {file_id: _of_stm(x) for file_id, x in stm.read_all(path).items()}
            empty = Annotation([], [], kind=".stm")
        case _:
            found = {
                file_id: Annotation(None, x.turns, kind=".rttm", excluded_turns=x.excluded)
                for file_id, x in rttm_reader.read_all(path).items()
            }
            empty = Annotation(None, [], kind=".rttm")
    if len(found) < 2:
        return [Entry(path, name, next(iter(found.values()), empty), True, next(iter(found), None))]
    folder = name.removesuffix(path.stem)
    return [
        Entry(path, file_id if "/" in file_id else folder + file_id, annotation, alone=False)
        for file_id, annotation in found.items()
    ]


def _of_transcript(transcript: Transcript) -> Annotation:
    """A transcript's annotation. With turns alone it has no words; without speakers, no turns."""
    segments, turns = transcript.segments, rttm.turns_of(transcript)
    return Annotation(
        segments if segments or not turns else None,
        turns if turns or not segments else None,
        transcript.language,
    )


def _of_stm(reference: stm.Reference) -> Annotation:
    """An STM's annotation, whose segments also serve as turns."""
    turns = [Turn(x.start, x.end, x.speaker or "") for x in reference.segments]
    # A region that is excluded on one channel is still scored while another has speech.
    excluded = subtract_spans(
        reference.excluded, [(x.start, x.end) for x in reference.segments if x.text]
    )
    return Annotation(
        reference.segments, turns, kind=".stm", excluded_words=excluded, excluded_turns=excluded
    )


def _combined(name: str, entries: Sequence[Entry]) -> Annotation:
    """Merge the entries of one recording, later ones first. Two of a kind must not differ."""
    annotation = Annotation()
    kinds: dict[str, Entry] = {}
    for entry in entries:
        new = entry.annotation
        if (first := kinds.setdefault(entry.path.suffix.lower(), entry)).annotation != new:
            raise OptionError(f"{first.path} and {entry.path} differ on the recording {name}")
        annotation = replace(
            annotation if new.segments is None and annotation.segments is not None else new,
            turns=annotation.turns if new.turns is None else new.turns,
            language=new.language or annotation.language,
            excluded_words=new.excluded_words or annotation.excluded_words,
            excluded_turns=[*annotation.excluded_turns, *new.excluded_turns],
        )
    return annotation


def _overridden(entries: Sequence[Entry]) -> list[Path]:
    """The files whose words are overridden by a file with other words, as after a correction."""
    worded = [entry for entry in entries if entry.annotation.segments is not None]
    if len(worded) < 2:
        return []
    counting = worded[-1].annotation
    letters = _letters(counting.text)
    return [
        x.path
        for x in worded[:-1]
        if _letters(x.annotation.with_spoken_prefixes(counting).text) != letters
    ]


def _letters(text: str) -> str:
    """The text without case, punctuation and spaces."""
    return "".join(TextNormaliser("basic").words(text))
