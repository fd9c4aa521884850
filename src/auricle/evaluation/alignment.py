"""Counting the edits between two sequences of words, where some words leave a choice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auricle.base.arrays import Ints
from auricle.errors import MissingExtraError

try:
    from rapidfuzz.distance import Editops, Levenshtein
except ModuleNotFoundError as error:
    raise MissingExtraError("evaluate", error.name) from error

# The costs of the alignment. The fewest errors come first; the small costs only break ties, and
# break them as sclite does.
_ERROR = 2**24
_SUBSTITUTION, _OMISSION = _ERROR + 1, 2
# Choosing takes time in the square of the length. So a text of more tokens than `_LONGEST_WHOLE`
# is cut into pieces of about `_PIECE`, in the middle of runs of right words, where no choice can
# matter.
_LONGEST_WHOLE, _PIECE = 2000, 200


@dataclass(frozen=True)
class Alternatives:
    """Several sequences of words, any one of which is right."""

    readings: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Omissible:
    """A word that costs nothing when the other side lacks it."""

    word: str
    counted: bool = False
    """Whether it is then still among the reference's words, as an STM's optional word is."""


@dataclass(frozen=True)
class Unscored:
    """A place in the reference where the output may say anything."""


Token = str | Alternatives | Omissible | Unscored


class Edits(NamedTuple):
    """The numbers of substituted, deleted and inserted words, and of the reference's words."""

    substituted: int = 0
    deleted: int = 0
    inserted: int = 0
    reference: int = 0

    @property
    def errors(self) -> int:
        """The number of edits of all three kinds."""
        return self.substituted + self.deleted + self.inserted

    @classmethod
    def total(cls, parts: Iterable["Edits"]) -> "Edits":
        """Add up the counts of several texts."""
        return cls(*map(sum, zip(*parts, strict=True)))


class _Reading(NamedTuple):
    """One side's words after all of its choices are made."""

    words: list[str]
    others: list[str]
    """The other side's words, without those at unscored places."""
    omitted: int
    """How many words are left out and counted all the same."""


def edits(reference: Sequence[Token], output: Sequence[Token]) -> Edits:
    """Count the fewest edits that turn the reference into the output."""
    true, found, omitted = _resolved(reference, output)
    kinds = Counter(edit.tag for edit in _aligned(true, found))
    return Edits(kinds["replace"], kinds["delete"], kinds["insert"], len(true) + omitted)


def errors(reference: Sequence[Token], output: Sequence[Token]) -> int:
    """The number `edits(...).errors`, found in less time."""
    true, found, _ = _resolved(reference, output)
    return Levenshtein.distance(*_numbered(true, found))


def _resolved(reference: Sequence[Token], output: Sequence[Token]) -> _Reading:
    """The words of both sides, once the output's choices and then the reference's are made."""
    return _best_reading(reference, _best_reading(output, _first_reading(reference)).words)


def _aligned(true: Sequence[str], found: Sequence[str]) -> Editops:
    """The edits between two lists of words. With the hint, RapidFuzz tries a narrow band first."""
    return Levenshtein.editops(*_numbered(true, found), score_hint=len(true) // 10)


def _numbered(*texts: Sequence[str]) -> list[list[int]]:
    """The texts with the same number in place of each word that is the same."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    return [[numbers[word] for word in text] for text in texts]


def _readings(token: Token) -> tuple[tuple[str, ...], ...]:
    """The sequences of words that a token may stand for, the fullest or first one first."""
    match token:
        case Alternatives(readings):
            return readings
        case Omissible(word):
            return (word,), ()
        case Unscored():
            return ((),)
    return ((token,),)


def _first_reading(tokens: Sequence[Token]) -> list[str]:
    return [word for token in tokens for word in _readings(token)[0]]


def _is_plain(tokens: Sequence[Token]) -> bool:
    return all(isinstance(token, str) for token in tokens)


def _best_reading(tokens: Sequence[Token], others: list[str]) -> _Reading:
    """Make each choice so that the fewest edits to `others` remain."""
    if _is_plain(tokens):
        return _Reading(_first_reading(tokens), others, 0)
    pieces = [
        _Reading(_first_reading(own), other, 0) if _is_plain(own) else _choose(own, other)
        for own, other in _pieces(tokens, others)
    ]
    return _Reading(
        [word for piece in pieces for word in piece.words],
        [word for piece in pieces for word in piece.others],
        sum(piece.omitted for piece in pieces),
    )


def _pieces(
    tokens: Sequence[Token], others: list[str]
) -> Iterator[tuple[Sequence[Token], list[str]]]:
    """Cut long tokens and the other side's words into pairs of pieces that belong together."""
    cuts: dict[int, tuple[int, int, int]] = {}
    if len(tokens) > _LONGEST_WHOLE:
        owners = [index for index, token in enumerate(tokens) for _ in _readings(token)[0]]
        runs = _aligned(_first_reading(tokens), others).as_opcodes().as_list()
        for kind, start, end, other_start, other_end in runs:
            for at in range(start, end):
                if isinstance(tokens[index := owners[at]], str):
                    depth = min(at - start, end - at) if kind == "equal" else -1
                    cut = depth, index, min(other_start + at - start, other_end)
                    cuts[index // _PIECE] = max(cuts.get(index // _PIECE, cut), cut)
    borders = [(0, 0), *(cut[1:] for cut in cuts.values()), (len(tokens), len(others))]
    for (start, other_start), (end, other_end) in pairwise(borders):
        yield tokens[start:end], others[other_start:other_end]


def _choose(tokens: Sequence[Token], others: list[str]) -> _Reading:
    """Find the best reading by dynamic programming.

    A backward pass gives the cost of what follows each choice, and a forward pass makes it.
    """
    steps: list[Token] = []
    for plain, group in groupby(tokens, lambda token: isinstance(token, str)):
        run = list(group)
        steps += [Alternatives((tuple(_first_reading(run)),))] if plain else run
    columns = np.arange(len(others) + 1, dtype=np.int64)
    said = np.array(others, dtype=object)

    row: Ints = columns * _ERROR
    rests = []
    for step in reversed(steps):
        rests.append(row[::-1])
        row = np.min(_rows_after(step, row, said, backwards=True), axis=0)

    words: list[str] = []
    row, omitted, scored = columns * _ERROR, 0, np.ones(len(others), bool)
    for step, rest in zip(steps, reversed(rests), strict=True):
        rows = _rows_after(step, row, said)
        best = int(np.argmin([(after + rest).min() for after in rows]))
        if isinstance(step, Unscored):
            end = int((rows[0] + rest).argmin())
            scored[int((row - _OMISSION * columns)[: end + 1].argmin()) : end] = False
        row = rows[best]
        words += _readings(step)[best]
        omitted += isinstance(step, Omissible) and step.counted and best == 1
    return _Reading(words, said[scored].tolist(), omitted)


def _rows_after(
    step: Token, row: Ints, others: NDArray[np.object_], *, backwards: bool = False
) -> list[Ints]:
    """For each reading of `step`, the least cost of having reached each word of the other side."""
    order = -1 if backwards else 1
    ramp = np.arange(len(row), dtype=np.int64)

    def passing(costs: Ints, each: int) -> Ints:
        """The costs if words of the other side may be passed over, for `each` apiece."""
        return np.minimum.accumulate(costs - each * ramp) + each * ramp

    if isinstance(step, Unscored):
        return [passing(row, _OMISSION)]
    rows = []
    for reading in _readings(step):
        costs = row + (_OMISSION if isinstance(step, Omissible) and not reading else 0)
        for word in reading[::order]:
            paired = costs[:-1] + _SUBSTITUTION * (others[::order] != word)
            costs = costs + _ERROR
            costs[1:] = np.minimum(costs[1:], paired)
            costs = passing(costs, _ERROR)
        rows.append(costs)
    return rows
