"""Encoding rows into a table, and removing them. Other rows are never touched."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from auricle.base.arrays import Floats, Ints
from auricle.compress.basis import coordinates
from auricle.compress.quantisation import quantise
from auricle.compress.tensor_train import tt_svd, tt_svd_within
from auricle.compress.tucker import hosvd
from auricle.errors import OptionError
from auricle.models.tables.codes import Code, Form, Integers, Plain, Train, Tucker
from auricle.models.tables.table import (
    BLOCK_ROWS,
    REMOVED,
    EncodedPart,
    Table,
    blocks,
    concatenate_tiers,
    form_of,
)


def with_rows(table: Table, ids: Sequence[int], rows: ArrayLike, *, exact: bool = False) -> Table:
    """A table with (ids, width) rows replaced, or added at its end; with `exact`, in float32."""
    matrix, which = checked_matrix(rows), np.asarray(ids, np.int64)
    if matrix.shape != (len(which), table.width):
        raise OptionError(f"the rows must be ({len(which)}, {table.width}), not {matrix.shape}")
    added = which[which >= len(table)]
    if which.min() < 0 or len(set(ids)) < len(ids) or which.max() >= len(table) + len(added):
        raise OptionError(f"ids must differ, and new ones must follow on from {len(table)}")
    form = (Plain(table.width if table.basis is None else len(table.basis)),) if exact else None
    return store_rows(table, which, matrix, form)


def without_rows(table: Table, ids: Sequence[int]) -> Table:
    """A table in which these ids have no row. All other tokens keep their ids."""
    if not all(0 <= number < len(table) for number in ids):
        raise OptionError(f"ids must be from 0 to {len(table) - 1}")
    places = _places(table, len(table))
    places[list(ids)] = REMOVED
    if places.max() == REMOVED:
        raise OptionError("a table must keep at least one row")
    return replace(table, places=places)


def checked_matrix(rows: ArrayLike) -> Floats:
    """An array or a tensor as (tokens, width) float32. Refuses other shapes, NaN and infinity."""
    detach = getattr(rows, "detach", None)
    matrix = np.asarray(detach().float().cpu() if detach else rows, np.float32)
    if matrix.ndim != 2 or not matrix.size:
        raise OptionError(f"a table's shape must be (tokens, width), not {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise OptionError("the rows hold NaN or infinite values")
    return matrix


def store_rows(table: Table, ids: Ints, rows: Floats, form: Form | None) -> Table:
    """A table with (ids, width) rows appended for these ids, in `form` or else by its rule."""
    tiers, places = list(table.tiers), _places(table, max(len(table), int(ids.max()) + 1))
    end, points = table.starts[-1], coordinates(table, rows)
    for block in blocks(len(ids), 4 * BLOCK_ROWS):
        for which, tier in _encode_tiers(table, points[block], form):
            places[ids[block][which]] = end + np.arange(len(which))
            end += len(which)
            # Rows that come one by one gather in a tier that is still quick to copy.
            if tiers and form_of(tiers[-1]) == form_of(tier) and tiers[-1][0].count < BLOCK_ROWS:
                tier = concatenate_tiers([[part.stored() for part in tiers.pop()], list(tier)])
            tiers.append(tier)
    return replace(table, tiers=tuple(tiers), places=places)


def encode(rows: Floats, code: Code, *, calibrated: bool = False) -> EncodedPart:
    """Encode (n, code.width) values. In a `calibrated` basis, quantisation may clip outliers."""
    match code:
        case Plain():
            return EncodedPart(code, {"floats": rows.astype(code.dtype)})
        case Integers():
            return quantise(rows, code, clip=calibrated)
        case Train():
            return tt_svd(rows, code)
        case Tucker():
            return hosvd(rows, code)


def _encode_tiers(
    table: Table, points: Floats, form: Form | None
) -> Iterator[tuple[Ints, tuple[EncodedPart, ...]]]:
    """Encode (n, coordinates) points. Yields each tier with the indices of the points in it."""
    rule, code = table.rule, table.rule.form[0]
    if form is None and rule.error is not None and isinstance(code, Train):
        yield from ((ids, (part,)) for ids, part in tt_svd_within(points, code.shape, rule.error))
        return
    parts, start = [], 0
    weights = np.ones(points.shape[1], np.float32) if table.scales is None else table.scales**2
    for code in form or rule.form:
        at, start = slice(start, start + code.width), start + code.width
        with np.errstate(over="ignore", invalid="ignore"):
            part = encode(points[:, at], code, calibrated=rule.calibrated)
            if rule.calibrated and not isinstance(code, Plain):
                part = _debiased(part, points[:, at], weights[at])
        if not all(np.isfinite(array).all() for array in part.arrays.values()):
            raise OptionError("the rows hold values too large for float16")
        parts.append(part)
    yield np.arange(len(points)), tuple(parts)


def _debiased(part: EncodedPart, rows: Floats, weights: Floats) -> EncodedPart:
    """Rescale each encoded row so that its error is orthogonal to the row.

    A least-squares fit is shorter than its row, so the token's logit falls exactly where the
    hidden state points at it: where it is the right answer. Noise in other directions costs less.
    """
    weighted = rows * weights
    whole, kept = (weighted * rows).sum(axis=1), (weighted * part.values()).sum(axis=1)
    gains = np.divide(whole, kept, out=np.ones_like(whole), where=kept > 0)
    # Every code is linear in the last of its arrays.
    last = part.arrays[name := list(part.code.layout)[-1]]
    return EncodedPart(part.code, {**part.arrays, name: (last.T * gains).T.astype(last.dtype, "C")})


def _places(table: Table, length: int) -> Ints:
    """A writable copy of the table's `places`, filled up to `length` with `REMOVED`."""
    places = np.full(length, REMOVED, np.int32)
    places[: len(table)] = np.arange(len(table)) if table.places is None else table.places
    return places
