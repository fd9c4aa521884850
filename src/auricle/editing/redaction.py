"""Taking names out of a transcript, and noting when they are said."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count

from auricle.base.clock import LATEST, Span, listed, merged_spans
from auricle.editing.lists import Report, checked_text, log
from auricle.editing.matching import NameFinder, tokens
from auricle.editing.near_spellings import NearSpellings
from auricle.editing.rewriting import Change, Find, changed, rewritten
from auricle.editing.speakers import rename_speakers
from auricle.errors import OptionError
from auricle.options import MAX_NAME, MAX_TERMS
from auricle.transcript import Transcript

Names = str | Iterable[str] | Mapping[str, str | None]
"""A text to redact, several, or each with its pseudonym."""

PLACEHOLDER = "[redacted]"
# The seconds by which a word may begin before its time, and end after it: benchmarks/bleeps.py.
EARLY_SECONDS, LATE_SECONDS = 0.3, 0.4
# So short a part of a name shows in too many file names by chance.
_SHORTEST_PART = 4


def redact(transcript: Transcript, names: Names, *, report: Report = log) -> Transcript:
    """Replace each name by its pseudonym or by "[redacted]", in the text and in all else.

    The result's `redacted` holds the times at which they are said, so that outputs with sound leave
    those out. `report` is told what was replaced, and which near spellings are left.
    """
    return Redactor(names).redacted(transcript, report)


class Redactor:
    """A checked list of names, to be taken out of any number of transcripts."""

    def __init__(self, names: Names) -> None:
        names = [names] if isinstance(names, str) else names
        given = names if isinstance(names, Mapping) else dict.fromkeys(names)
        self._new = {checked_text(x): checked_text(given[x] or "") or PLACEHOLDER for x in given}
        if len(self._new) > MAX_TERMS:
            raise OptionError(f"at most {MAX_TERMS:,} texts can be redacted")
        if blank := [name for name in self._new if not tokens(name)]:
            raise OptionError(f"{blank[0]!r} has no letter or digit, so it cannot be redacted")
        self._finder = NameFinder(self._new)
        for new in set(self._new.values()):
            if match := next(self._finder.matches(new), None):
                raise OptionError(f"the pseudonym {new!r} holds {match.name!r}, which is redacted")

    def redacted(self, transcript: Transcript, report: Report) -> Transcript:
        """The transcript without the names."""
        found = defaultdict[str, Counter[str]](Counter)

        def find(text: str) -> Iterator[Change]:
            for start, end, name in self._finder.matches(text):
                found[name][" ".join(text[start:end].split())] += 1
                yield Change(start, end, self._new[name])

        edited, spans = self._rewritten(transcript, find)
        edited = replace(
            rename_speakers(edited, self._speaker_names(edited, find)),
            warnings=tuple(map(self._without, edited.warnings)),
            models={role: tuple(map(self.file_name, x)) for role, x in edited.models.items()},
            redacted=_silent_times(transcript, spans),
        )
        self._report(edited, found, report)
        return edited

    def marked(self, transcript: Transcript) -> Transcript:
        """The same text, with the names' times noted. Later edits may drop a word that is said."""
        _, spans = self._rewritten(transcript, self._changes)
        return replace(transcript, redacted=_silent_times(transcript, spans))

    def file_name(self, stem: str) -> str:
        """A file's stem, or "redacted" if it shows a name or a part of one, even within a word."""
        own = [token.keys for token in tokens(stem)]
        texts = ["".join(keys) for keys in zip(*own, strict=True)]
        parts = {key for name in self._new for token in tokens(name) for key in token.keys}
        shows = any(x in text for x in parts if len(x) >= _SHORTEST_PART for text in texts)
        apart = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem)
        return "redacted" if shows or self._without(apart) != apart else stem

    def _changes(self, text: str) -> Iterator[Change]:
        return (Change(x.start, x.end, self._new[x.name]) for x in self._finder.matches(text))

    def _without(self, text: str) -> str:
        return changed(text, self._changes(text))

    def _rewritten(self, transcript: Transcript, find: Find) -> tuple[Transcript, list[Span]]:
        """A name may go on after someone else's interjection, or under another speaker."""
        own = defaultdict[str | None, list[int]](list)
        for index, segment in enumerate(transcript.segments):
            own[segment.speaker].append(index)
        edited, spans = rewritten(transcript, own.values(), find)
        edited, more = rewritten(edited, [range(len(edited.segments))], find)
        return edited, spans + more

    def _speaker_names(self, transcript: Transcript, find: Find) -> dict[str, str]:
        """Speakers without a pseudonym get a free number, so that they stay apart."""
        numbered = (f"SPEAKER_{number:02d}" for number in count())
        free, names = (name for name in numbered if name not in transcript.speakers), {}
        for speaker in transcript.speakers:
            if changes := list(find(speaker)):
                is_blank = any(change.text == PLACEHOLDER for change in changes)
                names[speaker] = next(free) if is_blank else changed(speaker, changes)[:MAX_NAME]
        return names

    def _report(
        self, edited: Transcript, found: Mapping[str, Counter[str]], report: Report
    ) -> None:
        near = NearSpellings(edited)
        ours = {token.keys[0] for new in self._new.values() for token in tokens(new)}
        for name, new in self._new.items():
            spellings = [f"{text!r} ({times})" for text, times in found.get(name, {}).items()]
            done = f"replaced by {new!r}: {listed(spellings)}" if spellings else "not found"
            left = listed(near.of(name, ours))
            report(f"redacting {name!r}: {done}" + (left and f"; near spellings left: {left}"))


def _silent_times(transcript: Transcript, said: list[Span]) -> tuple[Span, ...]:
    """The words' times with their margins, and all that was never transcribed."""
    spans = [(max(round(a - EARLY_SECONDS, 3), 0.0), round(b + LATE_SECONDS, 3)) for a, b in said]
    if transcript.part:
        outside = (0.0, transcript.part[0]), (transcript.part[1], LATEST)
        spans += [(start, end) for start, end in outside if start < end]
    return merged_spans([*(transcript.redacted or ()), *spans])
