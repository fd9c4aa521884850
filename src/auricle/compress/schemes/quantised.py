"""Quantisation schemes, which store a row's coordinates in fewer bits."""

from dataclasses import replace

import numpy as np

from auricle.compress.basis import coordinates
from auricle.compress.schemes import DenseTable, Scheme, UnreachableError, bit_allocation
from auricle.models.tables.codes import Form, Integers, Plain, row_bytes
from auricle.models.tables.table import Rule, Table

# The values that share a scale in uncalibrated int4.
_GROUP = 32
# Calibrated int4 keeps up to this many coordinates in 8 bits, as the first few cost as much as all
# the others.
_LEAD = 32


def uniform(dense: DenseTable, name: str, max_bytes: float) -> Scheme:
    """Store every row in float16, int8 or int4, as `name` says, if that fits `max_bytes`."""
    width, lead = dense.width, min(_LEAD, dense.width // 8)
    form: Form
    if name != "int4":
        form = (Plain(width, "float16") if name == "float16" else Integers(width, 8),)
    elif dense.calibration is not None and lead:
        form = (Integers(lead, 8), Integers(width - lead, 4))
    else:
        form = (Integers(width, 4, 1 if width % _GROUP else width // _GROUP),)
    empty = _empty_table(dense, form)
    if (size := empty.nbytes + dense.count * row_bytes(*form)) > max_bytes:
        raise UnreachableError(size)
    return Scheme(dense, empty)


def mixed(dense: DenseTable, max_bytes: float) -> Scheme:
    """Give each range of coordinates 8, 4, 2 or no bits, and common tokens more, in `max_bytes`."""
    empty = _empty_table(dense, ())
    if (size := empty.nbytes + bit_allocation.min_bytes(*dense.matrix.shape)) > max_bytes:
        raise UnreachableError(size)
    costs = coordinates(replace(empty, scales=None), dense.matrix[dense.order]) ** 2
    costs *= dense.importance[dense.order, None]
    common, common_form, form = bit_allocation.allocate_bits(costs, max_bytes - empty.nbytes)
    return Scheme(dense, _empty_table(dense, form), common, common_form)


def _empty_table(dense: DenseTable, form: Form) -> Table:
    """A table without rows, in the calibrated basis, at unit variance, if there is one."""
    if dense.calibration is None:
        return Table(dense.width, Rule(form))
    axes, rule = dense.axes, Rule(form, calibrated=True)
    basis = axes.basis.astype(np.float16)
    return Table(dense.width, rule, mean=axes.mean, basis=basis, scales=axes.spread)
