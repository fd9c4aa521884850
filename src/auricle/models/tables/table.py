"""A compressed table: looking rows up, and logits, without ever holding all the rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Protocol, Self

import numpy as np

from auricle.models.tables.codes import Array, Code, Form, array_namespace, row_bytes, to_float32

BLOCK_ROWS = 1024
REMOVED = -1


class Part(Protocol):
    """One stretch of all the rows of a tier."""

    @property
    def code(self) -> Code: ...

    @property
    def count(self) -> int: ...

    def values(self, indices: Array) -> Array:
        """The decoded rows at an array of indices or a slice."""

    def matmul(self, x: Array) -> Array:
        """x @ all the decoded rows, transposed."""

    def stored(self) -> "EncodedPart": ...


@dataclass(frozen=True)
class EncodedPart:
    """A part as the file holds it. Each array has one entry for each row."""

    code: Code
    arrays: Mapping[str, Array]

    @property
    def count(self) -> int:
        return len(next(iter(self.arrays.values())))

    def taken(self, indices: Array) -> "EncodedPart":
        return EncodedPart(self.code, {name: array[indices] for name, array in self.arrays.items()})

    def values(self, indices: Array = slice(None)) -> Array:
        return self.code.decode(self.taken(indices).arrays)

    def matmul(self, x: Array) -> Array:
        return blockwise_matmul(x, lambda block: self.values(block).T, self.count)

    def stored(self) -> Self:
        return self


Tier = tuple[Part, ...]
"""Rows that are stored in one form."""


@dataclass(frozen=True)
class Rule:
    """How a row that comes later is stored."""

    form: Form
    error: float | None = None
    """With a bound, the form gives a tensor train's shape, and each row finds its own ranks."""
    calibrated: bool = False


@dataclass(frozen=True)
class Table:
    """row = (coordinates * scales) @ basis + mean, where any of the three may be absent."""

    width: int
    rule: Rule
    tiers: tuple[Tier, ...] = ()
    places: Array | None = None
    """Where each id lies among the rows of all tiers. None if they lie in order."""
    mean: Array | None = None
    basis: Array | None = None
    scales: Array | None = None

    def __len__(self) -> int:
        return self.starts[-1] if self.places is None else len(self.places)

    @property
    def starts(self) -> list[int]:
        """The first place of each tier, and the end of the last."""
        return [0, *accumulate(tier[0].count for tier in self.tiers)]

    @property
    def side_data(self) -> dict[str, Array]:
        arrays = {name: getattr(self, name) for name in ("places", "mean", "basis", "scales")}
        return {name: array for name, array in arrays.items() if array is not None}

    @property
    def nbytes(self) -> int:
        rows = sum(part.count * row_bytes(part.code) for tier in self.tiers for part in tier)
        return rows + sum(int(array.nbytes) for array in self.side_data.values())

    @property
    def ratio(self) -> float:
        """How many times smaller than in float32, with all side data."""
        return 4 * len(self) * self.width / self.nbytes

    def rows(self, ids: Array) -> Array:
        """(ids, width) for a flat array of ids."""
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
        """hidden @ all rows, transposed, for (n, width). A removed token gets minus infinity."""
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
        """All rows as one NumPy array, with zeros for removed ones."""
        matrix = np.zeros((len(self), self.width), np.float32)
        ids = np.arange(len(self)) if self.places is None else np.flatnonzero(self.places >= 0)
        for block in blocks(len(ids)):
            matrix[ids[block]] = self.rows(ids[block])
        return matrix

    def compact(self) -> "Table":
        """With one tier for each form, and without the rows that no id leads to any more."""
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
    return tuple(part.code for part in tier)


def column_slices(tier: Tier) -> Iterator[tuple[Part, slice]]:
    """Each part with the coordinates that it holds."""
    for part, end in zip(tier, accumulate(part.code.width for part in tier), strict=True):
        yield part, slice(end - part.code.width, end)


def concatenate_tiers(tiers: list[list[EncodedPart]]) -> tuple[EncodedPart, ...]:
    """Tiers of one form as one."""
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
    """x @ a matrix of `count` columns that are decoded block by block.

    Products that were kept apart would each split a freed block, and the heap would grow to the
    size of the dense table.
    """
    found = array_namespace(x).empty((len(x), count), dtype=x.dtype, device=x.device)
    for block in blocks(count, size):
        found[:, block] = x @ columns(block)
    return found


def blocks(count: int, size: int = BLOCK_ROWS) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
