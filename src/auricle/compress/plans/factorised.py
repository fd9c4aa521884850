"""Plans that keep fewer values. All stay in float32, so their ratio is one of values too."""

import math
from collections.abc import Callable
from dataclasses import replace

from auricle.base.arrays import Floats
from auricle.compress import tensor_train, tucker
from auricle.compress.basis import coordinates
from auricle.compress.encoding import encode
from auricle.compress.plans import Original, Plan, UnreachableError
from auricle.compress.plans.allocation import PLACE_BYTES
from auricle.compress.shapes import Shape, shapes
from auricle.errors import OptionError
from auricle.models.tables.codes import Code, Form, Plain, Train, Tucker, row_bytes
from auricle.models.tables.table import Rule, Table

_SEARCH_ROWS = 48
_VALUE_BYTES = 4
_MOST_PADDING = 4
# Of the bytes, those for the commonest rows; of another row's, those for its first coordinates.
_COMMON_SHARE, _LEAD_SHARE = 0.2, 0.4


def truncated(original: Original, most_bytes: float) -> Plan:
    """Matrix SVD, about the mean."""
    count, width = original.matrix.shape
    if original.calibration is not None:
        return _calibrated(
            original, most_bytes, _VALUE_BYTES, lambda each: (Plain(each // _VALUE_BYTES),)
        )
    rank = min(int((most_bytes / _VALUE_BYTES - width) / (count + width)), width)
    if rank < 1:
        raise UnreachableError(_VALUE_BYTES * (count + 2 * width))
    axes = original.axes
    return Plan(
        original, Table(width, Rule((Plain(rank),)), mean=axes.mean, basis=axes.basis[:rank])
    )


def folded(
    original: Original, name: str, most_bytes: float, shape: Shape | None, ranks: Shape | None
) -> Plan:
    """A tensor train or a Tucker decomposition of each row.

    In a calibrated basis the first coordinates are kept whole: as many as `shape` leaves over.
    """
    kind, method = (Train, tensor_train) if name == "tensor-train" else (Tucker, tucker)
    width, calibrated, empty = original.width, original.calibration is not None, _empty(original)
    rest = _covered(original, shape, whole=not calibrated)
    if shape and ranks is not None:
        if not method.usable(shape, ranks):
            raise OptionError(f"{name} of shape {shape} cannot have the ranks {ranks}")
        form = _led(width - rest, kind(rest, shape, ranks))
        return Plan(original, replace(empty, rule=Rule(form, calibrated=calibrated)))
    sample = coordinates(empty, original.matrix[original.sample(_SEARCH_ROWS)])
    modes = -1 if kind is Train else 0
    ones = (kind(rest, x, (1,) * (len(x) + modes)) for x in ([shape] if shape else shapes(width)))
    least = min(map(row_bytes, ones)) + _VALUE_BYTES * (width - rest)

    def best(lead: int, each: float) -> Code | None:
        options = [shape] if shape else shapes(width - lead)
        codes = (method.largest(width - lead, option, each) for option in options)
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
            return _led(lead, code)
        return (Plain(each // _VALUE_BYTES),)

    if calibrated:
        return _calibrated(original, most_bytes, least, form_of)
    if least * original.count > most_bytes:
        raise UnreachableError(least * original.count)
    return Plan(original, replace(empty, rule=Rule(form_of(int(most_bytes / original.count)))))


def bounded(original: Original, error: float, shape: Shape | None) -> Plan:
    """Tensor trains within an error, in the shape that then takes the fewest values."""
    empty, width = _empty(original), _covered(original, shape, whole=True)
    sample = coordinates(empty, original.matrix[original.sample(_SEARCH_ROWS)])

    def size(option: Shape) -> int:
        parts = tensor_train.tt_svd_within(sample, option, error)
        return sum(part.count * row_bytes(part.code) for _, part in parts)

    shape = shape or min(shapes(width), key=size)
    rule = Rule((Train(width, shape, (1,) * (len(shape) - 1)),), error, empty.rule.calibrated)
    return Plan(original, replace(empty, rule=rule))


def _calibrated(
    original: Original, most_bytes: float, least: int, form_of: Callable[[int], Form]
) -> Plan:
    """The commonest rows whole, and the others in the form that their share of bytes gives."""
    empty, (count, width) = _empty(original), original.matrix.shape
    whole, side = _VALUE_BYTES * width, empty.nbytes + PLACE_BYTES * count
    if (spare := most_bytes - side) < least * count:
        raise UnreachableError(side + least * count)
    ranked = original.importance.max() > original.importance.min()
    common = int(_COMMON_SHARE * spare / whole) if ranked else 0
    form = form_of(max(int((spare - common * whole) / (count - common)), least))
    if ranked:
        common = int((spare - count * row_bytes(*form)) / (whole - row_bytes(*form)))
    return Plan(original, replace(empty, rule=Rule(form, calibrated=True)), common, (Plain(width),))


def _empty(original: Original) -> Table:
    if original.calibration is None:
        return Table(original.width, Rule(()))
    axes = original.axes
    return Table(original.width, Rule((), calibrated=True), mean=axes.mean, basis=axes.basis)


def _covered(original: Original, shape: Shape | None, *, whole: bool) -> int:
    """How many of a row's coordinates `shape` holds."""
    width = original.width
    if width < 4:
        raise OptionError(f"rows of {width} values are too short to fold")
    size = math.prod(shape) if shape else width
    if size > _MOST_PADDING * width or (whole and size < width):
        raise OptionError(f"the shape {shape} holds {size} values, and a row has {width}")
    return min(size, width)


def _led(lead: int, code: Code) -> Form:
    return (Plain(lead), code) if lead else (code,)


def _error(rows: Floats, code: Code) -> float:
    return float(((encode(rows, code).values() - rows) ** 2).sum())
