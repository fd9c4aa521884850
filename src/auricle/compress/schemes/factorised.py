"""Low-rank schemes. All keep float32, so their ratio of bytes is a ratio of values too."""

import math
from collections.abc import Callable
from dataclasses import replace

from auricle.base.arrays import Floats
from auricle.compress import tensor_train, tucker
from auricle.compress.basis import coordinates
from auricle.compress.rows import encode
from auricle.compress.schemes import DenseTable, Scheme, UnreachableError
from auricle.compress.schemes.bit_allocation import PLACE_BYTES
from auricle.compress.shapes import Shape, shapes
from auricle.errors import OptionError
from auricle.models.tables.codes import Code, Form, Plain, Train, Tucker, row_bytes
from auricle.models.tables.table import Rule, Table

# The rows on which shapes are compared.
_SEARCH_ROWS = 48
_VALUE_BYTES = 4
# A shape may hold at most this many times the values of a row.
_MAX_PADDING = 4
# In a calibrated basis, the share of all bytes that keeps the commonest rows in float32, and the
# share of another row's bytes that keeps its first coordinates so.
_COMMON_SHARE, _LEAD_SHARE = 0.2, 0.4


def truncated_svd(dense: DenseTable, max_bytes: float) -> Scheme:
    """Keep as many of the centred table's principal coordinates as fit into `max_bytes`."""
    count, width = dense.matrix.shape
    if dense.calibration is not None:
        return _calibrated(
            dense, max_bytes, _VALUE_BYTES, lambda each: (Plain(each // _VALUE_BYTES),)
        )
    rank = min(int((max_bytes / _VALUE_BYTES - width) / (count + width)), width)
    if rank < 1:
        raise UnreachableError(_VALUE_BYTES * (count + 2 * width))
    axes = dense.axes
    return Scheme(
        dense, Table(width, Rule((Plain(rank),)), mean=axes.mean, basis=axes.basis[:rank])
    )


def row_tensors(
    dense: DenseTable, name: str, max_bytes: float, shape: Shape | None, ranks: Shape | None
) -> Scheme:
    """Store each row as a tensor train or a Tucker decomposition, with `ranks` or in `max_bytes`.

    In a calibrated basis the first coordinates stay in float32: as many as `shape` leaves over.
    """
    kind, method = (Train, tensor_train) if name == "tensor-train" else (Tucker, tucker)
    width, calibrated, empty = dense.width, dense.calibration is not None, _empty_table(dense)
    rest = _covered_width(dense, shape, whole=not calibrated)
    if shape and ranks is not None:
        if not method.valid_ranks(shape, ranks):
            raise OptionError(f"{name} of shape {shape} cannot have the ranks {ranks}")
        form = _with_lead(width - rest, kind(rest, shape, ranks))
        return Scheme(dense, replace(empty, rule=Rule(form, calibrated=calibrated)))
    sample = coordinates(empty, dense.matrix[dense.sample(_SEARCH_ROWS)])
    modes = -1 if kind is Train else 0
    ones = (kind(rest, x, (1,) * (len(x) + modes)) for x in ([shape] if shape else shapes(width)))
    least = min(map(row_bytes, ones)) + _VALUE_BYTES * (width - rest)

    def best(lead: int, each: float) -> Code | None:
        options = [shape] if shape else shapes(width - lead)
        codes = (method.largest_code(width - lead, option, each) for option in options)
        return min(filter(None, codes), key=lambda c: _error(sample[:, lead:], c), default=None)

    def form_of(each: int) -> Form:
        lead = width - rest
        if (
            calibrated
            and not shape
            and (code := best(int(_LEAD_SHARE * each / _VALUE_BYTES), (1 - _LEAD_SHARE) * each))
        ):
            # Ranks come in large steps; what they leave goes to the first coordinates.
            lead = (each - row_bytes(code)) // _VALUE_BYTES
        if code := best(lead, each - _VALUE_BYTES * lead):
            return _with_lead(lead, code)
        return (Plain(each // _VALUE_BYTES),)

    if calibrated:
        return _calibrated(dense, max_bytes, least, form_of)
    if least * dense.count > max_bytes:
        raise UnreachableError(least * dense.count)
    return Scheme(dense, replace(empty, rule=Rule(form_of(int(max_bytes / dense.count)))))


def error_bounded(dense: DenseTable, error: float, shape: Shape | None) -> Scheme:
    """Store each row as a tensor train within a relative error, by default in the best shape."""
    empty, width = _empty_table(dense), _covered_width(dense, shape, whole=True)
    sample = coordinates(empty, dense.matrix[dense.sample(_SEARCH_ROWS)])

    def size(option: Shape) -> int:
        parts = tensor_train.tt_svd_within(sample, option, error)
        return sum(part.count * row_bytes(part.code) for _, part in parts)

    shape = shape or min(shapes(width), key=size)
    rule = Rule((Train(width, shape, (1,) * (len(shape) - 1)),), error, empty.rule.calibrated)
    return Scheme(dense, replace(empty, rule=rule))


def _calibrated(
    dense: DenseTable, max_bytes: float, least: int, form_of: Callable[[int], Form]
) -> Scheme:
    """Keep the commonest rows in float32, and store the others in what is left of the bytes.

    `form_of` gives a form for a number of bytes a row, which is at least `least`.
    """
    empty, (count, width) = _empty_table(dense), dense.matrix.shape
    whole, side = _VALUE_BYTES * width, empty.nbytes + PLACE_BYTES * count
    if (spare := max_bytes - side) < least * count:
        raise UnreachableError(side + least * count)
    ranked = dense.importance.max() > dense.importance.min()
    common = int(_COMMON_SHARE * spare / whole) if ranked else 0
    form = form_of(max(int((spare - common * whole) / (count - common)), least))
    if ranked:
        common = int((spare - count * row_bytes(*form)) / (whole - row_bytes(*form)))
    return Scheme(dense, replace(empty, rule=Rule(form, calibrated=True)), common, (Plain(width),))


def _empty_table(dense: DenseTable) -> Table:
    """A table without rows, in the calibrated basis if there is one."""
    if dense.calibration is None:
        return Table(dense.width, Rule(()))
    axes = dense.axes
    return Table(dense.width, Rule((), calibrated=True), mean=axes.mean, basis=axes.basis)


def _covered_width(dense: DenseTable, shape: Shape | None, *, whole: bool) -> int:
    """How many of a row's coordinates `shape` holds. With `whole`, it must hold them all."""
    width = dense.width
    if width < 4:
        raise OptionError(f"rows of {width} values are too short to fold")
    size = math.prod(shape) if shape else width
    if size > _MAX_PADDING * width or (whole and size < width):
        raise OptionError(f"the shape {shape} holds {size} values, and a row has {width}")
    return min(size, width)


def _with_lead(lead: int, code: Code) -> Form:
    """The form that keeps the first `lead` coordinates in float32, and the rest in `code`."""
    return (Plain(lead), code) if lead else (code,)


def _error(rows: Floats, code: Code) -> float:
    """The summed squared error of encoding (n, width) rows in this code."""
    return float(((encode(rows, code).values() - rows) ** 2).sum())
