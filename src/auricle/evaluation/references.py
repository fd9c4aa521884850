"""Scoring outputs against a user's own references, file against file or folder against folder."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from auricle.errors import OptionError, warn
from auricle.evaluation.speakers import SpeakerErrors, speaker_errors
from auricle.evaluation.words import Normaliser, WordErrors, speaker_word_errors, word_errors
from auricle.formats import rttm, rttm_reader, stm
from auricle.text_files import read_text
from auricle.transcript import Segment, Transcript, Turn

# Of two files that hold the same thing, the later kind counts.
_KINDS = (".txt", ".stm", ".json", ".rttm")
_OWN_PREFIX = re.compile(r"^\[[0-9:]+\] .*?: ", re.MULTILINE)


@dataclass
class Account:
    """What the files say of one recording; None where they do not say."""

    segments: Sequence[Segment] | None = None
    turns: Sequence[Turn] | None = None

    @property
    def text(self) -> str:
        return Transcript(tuple(self.segments or ())).text

    @property
    def by_speaker(self) -> list[str]:
        texts = defaultdict(list)
        for segment in self.segments or ():
            texts[segment.speaker].append(segment)
        return [Transcript(tuple(segments)).text for segments in texts.values()]

    @property
    def speakers(self) -> int:
        return len({turn.speaker for turn in self.turns or ()})

    @property
    def attributed(self) -> bool:
        return self.segments is not None and all(s.speaker is not None for s in self.segments)


Pair = tuple[Account, Account]
"""A reference and an output."""


@dataclass(frozen=True)
class Scores:
    """Pooled over recordings. A score is None if no pair has what it needs."""

    wer: WordErrors | None
    cpwer: WordErrors | None
    der: SpeakerErrors | None
    counts: list[tuple[int, int]]
    """The true and the found number of speakers of each recording."""


def score(pairs: Sequence[Pair], collar: float = 0.5, normaliser: Normaliser = "english") -> Scores:
    worded = [(a.text, b.text) for a, b in pairs if None not in (a.segments, b.segments)]
    named = [(a.by_speaker, b.by_speaker) for a, b in pairs if a.attributed and b.attributed]
    timed = [(a, b) for a, b in pairs if None not in (a.turns, b.turns)]
    turns = [a.turns or () for a, _ in timed], [b.turns or () for _, b in timed]
    return Scores(
        word_errors([a for a, _ in worded], [b for _, b in worded], normaliser) if worded else None,
        speaker_word_errors(named, normaliser) if named else None,
        speaker_errors(*turns, collar) if timed else None,
        [(a.speakers, b.speakers) for a, b in timed],
    )


def paired(references: Path, outputs: Path) -> dict[str, Pair]:
    """By recording. A reference with no output counts as missed whole, or it would cost nothing."""
    true, found = read_accounts(references), read_accounts(outputs)
    if len(true) == len(found) == 1 and references.is_file() and outputs.is_file():
        found = dict(zip(true, found.values(), strict=True))
    if references.is_dir() and outputs.is_file():
        true = {name: account for name, account in true.items() if name in found}
    if not true.keys() & found:
        raise OptionError(f"{outputs}: holds no recording that is named as one in {references}")
    if missing := sorted(true.keys() - found):
        warn(f"{len(missing)} recordings have no output and count as missed; one is {missing[0]}")
    if extra := sorted(found.keys() - true):
        warn(f"{len(extra)} outputs have no reference and are left out; one is {extra[0]}")
    nothing = Account(
        [] if any(account.segments is not None for account in found.values()) else None,
        [] if any(account.turns is not None for account in found.values()) else None,
    )
    return {name: (true[name], found.get(name, nothing)) for name in sorted(true)}


def read_accounts(source: Path) -> dict[str, Account]:
    if not source.exists():
        raise OptionError(f"{source}: no such file or folder")
    files = sorted(source.glob("[!.]*")) if source.is_dir() else [source]
    accounts: dict[str, Account] = defaultdict(Account)
    for path in (path for kind in _KINDS for path in files if path.suffix.lower() == kind):
        for name, account in _accounts(path):
            if account.segments is not None:
                accounts[name].segments = account.segments
            if account.turns is not None:
                accounts[name].turns = account.turns
    if not accounts:
        raise OptionError(f"{source}: expected {', '.join(_KINDS)} files")
    return dict(accounts)


def _accounts(path: Path) -> Iterator[tuple[str, Account]]:
    """A file about one recording goes by its stem, and one about several by their names in it."""
    match path.suffix.lower():
        case ".txt":
            found = {"": Account([Segment(0, 0, _OWN_PREFIX.sub("", read_text(path)))])}
        case ".stm":
            found = {name: _of(Transcript(tuple(x))) for name, x in stm.read(path).items()}
        case ".json":
            found = {"": _of(Transcript.load(path))}
        case _:
            found = {name: Account(None, x.turns) for name, x in rttm_reader.read_all(path).items()}
    empty = Account(None if path.suffix.lower() == ".rttm" else [], [])
    yield from found.items() if len(found) > 1 else [(path.stem, next(iter(found.values()), empty))]


def _of(transcript: Transcript) -> Account:
    turns = rttm.turns_of(transcript)
    return Account(transcript.segments, turns if turns or not transcript.segments else None)
