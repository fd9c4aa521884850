"""Pairing the words of a text with those that a recogniser heard. Either may have long extras.

Runs of words that agree are found first, in memory that grows with the length alone. Between them,
Gotoh's alignment pairs words that are spelled alike, with gaps that cost little once they are open.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel

from auricle.base.arrays import Bools, Floats

Pair = tuple[int, int]
"""The index of a written word, and that of the heard one."""

# Runs are sought as triples of words, since single small words agree anywhere. A run needs two.
_GRAM, _FEWEST_GRAMS = 3, 2
# Of a longer stretch between two runs, only so many words at each end are aligned.
_REACH = 400
# The likeness of two spellings, from 0 to 1, from which they are one word.
_ALIKE = 0.55
_MISMATCH, _SHORT_MATCH, _LONG_MATCH = -0.6, 1.0, 2.0
# Each end of a gap costs this: at the border of a sentence, and inside one.
_AT_BORDER, _INSIDE, _EXTENSION = 0.4, 0.7, 0.01


def paired(written: Sequence[str], heard: Sequence[str], borders: Bools) -> list[Pair]:
    """The pairs in order. `borders` has, for each place around a word, whether a sentence ends."""
    anchors, found = list(_anchors(written, heard)), list[Pair]()
    for (a, b), (c, d) in pairwise([(-1, -1), *anchors, (len(written), len(heard))]):
        rows, columns = _ends(a + 1, c), _ends(b + 1, d)
        if rows and columns:
            texts = [written[n] for n in rows], [heard[n] for n in columns]
            found += [(rows[i], columns[j]) for i, j in _aligned(*texts, borders[[*rows, c]])]
        found.append((c, d))
    return found[:-1]


def _anchors(written: Sequence[str], heard: Sequence[str]) -> Iterator[Pair]:
    """The pairs of each long run but its first and last, which may belong across a gap."""
    numbers: dict[tuple[str, ...], int] = {}
    first, second = (
        [
            numbers.setdefault(tuple(x[n : n + _GRAM]), len(numbers))
            for n in range(len(x) - _GRAM + 1)
        ]
        for x in (written, heard)
    )
    for block in Indel.editops(first, second).as_matching_blocks():
        if block.size >= _FEWEST_GRAMS:
            yield from ((block.a + n, block.b + n) for n in range(1, block.size + 1))


def _ends(start: int, end: int) -> list[int]:
    if end - start <= 2 * _REACH:
        return list(range(start, end))
    return [*range(start, start + _REACH), *range(end - _REACH, end)]


def _aligned(written: list[str], heard: list[str], borders: Bools) -> list[Pair]:
    likeness = process.cdist(written, heard, scorer=fuzz.ratio) / 100
    worth = np.array([_LONG_MATCH if len(x) > 3 else _SHORT_MATCH for x in written])[:, None]
    gains = np.where(likeness >= _ALIKE, worth * likeness**2, _MISMATCH)
    return [
        pair
        for pair in _best_path(gains, np.where(borders, _AT_BORDER, _INSIDE))
        if likeness[pair] >= _ALIKE
    ]


def _best_path(gains: Floats, edges: Floats) -> list[Pair]:
    """The pairs with the most gain. A gap costs `edges` at the rows where it begins and ends."""
    rows, columns = gains.shape
    steps, places = _EXTENSION * np.arange(columns + 1), np.arange(columns + 1)
    # For each cell: the column from which heard words were skipped, and then the row from which
    # written ones were, or -1 for a pair.
    from_column, from_row = np.zeros((2, rows + 1, columns + 1), int)
    skipping, since = np.full(columns + 1, -np.inf), np.zeros(columns + 1, int)
    arrived = np.where(places == 0, 0.0, -np.inf)
    for row in range(rows + 1):
        peak = np.maximum.accumulate(arrived + steps)
        after_gap = peak - steps - 2 * edges[row]
        origin = np.maximum.accumulate(np.where(arrived + steps == peak, places, 0))
        from_column[row] = np.where(after_gap > arrived, origin, places)
        if row < rows:
            best = np.maximum(arrived, after_gap)
            since = np.where(best - edges[row] > skipping, row, since)
            skipping = np.maximum(skipping, best - edges[row]) - _EXTENSION
            as_pair = np.concatenate([[-np.inf], best[:-1] + gains[row]])
            arrived = np.maximum(as_pair, skipping - edges[row + 1])
            from_row[row + 1] = np.where(as_pair >= arrived, -1, since)
    path, row, column = [], rows, columns
    while row:
        column = int(from_column[row, column])
        if (earlier := int(from_row[row, column])) < 0:
            earlier, column = row - 1, column - 1
            path.append((earlier, column))
        row = earlier
    return path[::-1]
