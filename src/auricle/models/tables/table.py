"""A compressed table: looking rows up, and logits, without ever holding all the rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Protocol, Self

import numpy as np

from auricle.models.tables.codes import Array, Code, Form, array_namespace, row_bytes, to_float32

BLOCK_ROWS = 1024
"""The rows that are decoded at once, which bounds the memory that decoding takes."""
REMOVED = -1
"""In `Table.places`, the mark of a token that has no row."""


class Part(Protocol):
    """One range of columns of all the rows of a tier."""

    @property
    def code(self) -> Code:
        """How these columns are encoded."""

    @property
    def count(self) -> int:
        """The number of rows."""

    def values(self, indices: Array) -> Array:
        """Decode the rows at an array of indices or a slice to (rows, code.width)."""

    def matmul(self, x: Array) -> Array:
        """Multiply (n, code.width) vectors with all the rows, which gives (n, count)."""

    def stored(self) -> "EncodedPart":
        """The part in NumPy, laid out as in the file."""


@dataclass(frozen=True)
class EncodedPart:
    """A `Part` laid out as in the file. The first axis of each array runs over the rows."""

    code: Code
    arrays: Mapping[str, Array]

    @property
    def count(self) -> int:
        """The number of rows."""
        return len(next(iter(self.arrays.values())))

    def taken(self, indices: Array) -> "EncodedPart":
        """The part with only the rows at an array of indices or a slice."""
        return EncodedPart(self.code, {name: array[indices] for name, array in self.arrays.items()})

    def values(self, indices: Array = slice(None)) -> Array:
        """Decode the rows at these indices, by default all, to (rows, code.width)."""
        return self.code.decode(self.taken(indices).arrays)

    def matmul(self, x: Array) -> Array:
        """Multiply (n, code.width) vectors with all the rows, which gives (n, count)."""
        return blockwise_matmul(x, lambda block: self.values(block).T, self.count)

    def stored(self) -> Self:
        """The part itself, which has the file's layout already."""
        return self


Tier = tuple[Part, ...]
"""Rows that are stored in the same form, as one part for each range of columns."""


@dataclass(frozen=True)
class Rule:
    """How a table encodes the rows that are added to it."""

    form: Form
    error: float | None = None
    """With a bound, the form gives a tensor train's shape, and each row finds its own ranks."""
    calibrated: bool = False
    """Whether the basis is calibrated, in which rows are clipped and debiased when encoded."""


@dataclass(frozen=True)
class Table:
    """A compressed (tokens, width) matrix, in NumPy arrays or PyTorch tensors.

    A row is (decoded coordinates * scales) @ basis + mean, where any of the three may be absent.
    """

    width: int
    rule: Rule
    tiers: tuple[Tier, ...] = ()
    places: Array | None = None
    """(tokens,): each id's row number, counted through all tiers. None if they are in order."""
    mean: Array | None = None
    basis: Array | None = None
    scales: Array | None = None

    def __len__(self) -> int:
        return self.starts[-1] if self.places is None else len(self.places)

    @property
    def starts(self) -> list[int]:
        """The row number at which each tier starts, and then the number of rows in all tiers."""
        return [0, *accumulate(tier[0].count for tier in self.tiers)]

    @property
    def side_data(self) -> dict[str, Array]:
        """Those of `places`, `mean`, `basis` and `scales` that the table has, by name."""
        arrays = {name: getattr(self, name) for name in ("places", "mean", "basis", "scales")}
        return {name: array for name, array in arrays.items() if array is not None}

    @property
    def nbytes(self) -> int:
        """The bytes of all stored rows and side data."""
        rows = sum(part.count * row_bytes(part.code) for tier in self.tiers for part in tier)
        return rows + sum(int(array.nbytes) for array in self.side_data.values())

    @property
    def ratio(self) -> float:
        """How many times smaller than in float32 the table is, with all its side data."""
        return 4 * len(self) * self.width / self.nbytes

    def rows(self, ids: Array) -> Array:
        """Decode a flat array of ids to (ids, width). An id without a row is an `IndexError`."""
        ids = np.asarray(ids, np.int64) if isinstance(ids, list | tuple | range) else ids
        xp = array_namespace(ids)
        if (outside := (ids < 0) | (ids >= len(self))).any():
            raise IndexError(f"token {int(ids[outside][0])} is not among {len(self):,}")
        places = ids if self.places is None else self.places[ids]
        if (gone := places == REMOVED).any():
            raise IndexError(f"token {int(ids[gone][0])} was removed")
        span = self.width if self.basis is None else len(self.basis)
        rows = xp.zeros((len(ids), span), dtype=xp.float32, device=ids.device)
        for tier, start in zip(self.tiers, self.starts, strict=False):
            if (inside := (places >= start) & (places < start + tier[0].count)).any():
                for part, columns in column_slices(tier):
                    rows[inside, columns] = part.values(places[inside] - start)
        rows = rows if self.scales is None else rows * self.scales
        rows = rows if self.basis is None else rows @ to_float32(self.basis)
        return rows if self.mean is None else rows + self.mean

    def logits(self, hidden: Array) -> Array:
        """Turn (n, width) hidden states into (n, tokens) logits; a removed token's is -inf."""
        xp = array_namespace(hidden)
        x = hidden if self.basis is None else hidden @ to_float32(self.basis).T
        x = x if self.scales is None else x * self.scales
        found = [
            sum(part.matmul(x[:, at]) for part, at in column_slices(tier)) for tier in self.tiers
        ]
        if self.places is not None:
            found.append(xp.full_like(x[:, :1], -np.inf))
        logits: Array = found[0] if len(found) == 1 else xp.concatenate(found, 1)
        logits = logits if self.places is None else logits[:, self.places]
        return logits if self.mean is None else logits + (hidden @ self.mean)[:, None]

    def dense(self) -> Array:
        """Decode all rows to a (tokens, width) NumPy array, with zeros for removed ones."""
        matrix = np.zeros((len(self), self.width), np.float32)
        ids = np.arange(len(self)) if self.places is None else np.flatnonzero(self.places >= 0)
        for block in blocks(len(ids)):
            matrix[ids[block]] = self.rows(ids[block])
        return matrix

    def compact(self) -> "Table":
        """The same table with one tier for each form, and without the rows that no id uses."""
        places = np.arange(len(self)) if self.places is None else self.places
        by_form: dict[Form, list[tuple[Array, list[EncodedPart]]]] = {}
        for tier, start in zip(self.tiers, self.starts, strict=False):
            if len(ids := np.flatnonzero((places >= start) & (places < start + tier[0].count))):
                parts = [part.stored().taken(places[ids] - start) for part in tier]
                by_form.setdefault(form_of(tier), []).append((ids, parts))
        order = np.concatenate([ids for pieces in by_form.values() for ids, _ in pieces])
        moved = np.full(len(self), REMOVED, np.int32)
        moved[order] = np.arange(len(order))
        tiers = [concatenate_tiers([parts for _, parts in pieces]) for pieces in by_form.values()]
        in_order = np.array_equal(moved, np.arange(len(self)))
        return replace(self, tiers=tuple(tiers), places=None if in_order else moved)


def form_of(tier: Tier) -> Form:
    """The codes of a tier's parts."""
    return tuple(part.code for part in tier)


def column_slices(tier: Tier) -> Iterator[tuple[Part, slice]]:
    """Yield each part of a tier with the slice of the coordinates that it holds."""
    for part, end in zip(tier, accumulate(part.code.width for part in tier), strict=True):
        yield part, slice(end - part.code.width, end)


def concatenate_tiers(tiers: list[list[EncodedPart]]) -> tuple[EncodedPart, ...]:
    """Join tiers of the same form into one, row after row."""
    return tuple(
        EncodedPart(
            parts[0].code,
            {name: np.concatenate([p.arrays[name] for p in parts]) for name in parts[0].arrays},
        )
        for parts in zip(*tiers, strict=True)
    )


def blockwise_matmul(
    x: Array, columns: Callable[[slice], Array], count: int, size: int = BLOCK_ROWS
) -> Array:
    """Multiply (n, width) vectors with a (width, count) matrix that `columns` decodes in blocks.

    Products that were kept apart would each split a freed block, and the heap would grow to the
    size of the dense table.
    """
    found = array_namespace(x).empty((len(x), count), dtype=x.dtype, device=x.device)
    for block in blocks(count, size):
        found[:, block] = x @ columns(block)
    return found


def blocks(count: int, size: int = BLOCK_ROWS) -> list[slice]:
    """Cut `count` rows into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
