"""Plans that keep a row's coordinates, in fewer bits."""

from dataclasses import replace

import numpy as np

from auricle.compress.basis import coordinates
from auricle.compress.plans import Original, Plan, UnreachableError, allocation
from auricle.models.tables.codes import Form, Integers, Plain, row_bytes
from auricle.models.tables.table import Rule, Table

_GROUP = 32
# In a calibrated basis the first few coordinates cost as much as all the others.
_LEAD = 32


def uniform(original: Original, name: str, most_bytes: float) -> Plan:
    """float16, int8 or int4 for every row."""
    width, lead = original.width, min(_LEAD, original.width // 8)
    form: Form
    if name != "int4":
        form = (Plain(width, "float16") if name == "float16" else Integers(width, 8),)
    elif original.calibration is not None and lead:
        form = (Integers(lead, 8), Integers(width - lead, 4))
    else:
        form = (Integers(width, 4, 1 if width % _GROUP else width // _GROUP),)
    empty = _empty(original, form)
    if (size := empty.nbytes + original.count * row_bytes(*form)) > most_bytes:
        raise UnreachableError(size)
    return Plan(original, empty)


def mixed(original: Original, most_bytes: float) -> Plan:
    """8, 4, 2 or no bits, by the coordinate and by how common the token is."""
    empty = _empty(original, ())
    if (size := empty.nbytes + allocation.least_bytes(*original.matrix.shape)) > most_bytes:
        raise UnreachableError(size)
    costs = coordinates(replace(empty, scales=None), original.matrix[original.order]) ** 2
    costs *= original.importance[original.order, None]
    common, common_form, form = allocation.allocate(costs, most_bytes - empty.nbytes)
    return Plan(original, _empty(original, form), common, common_form)


def _empty(original: Original, form: Form) -> Table:
    if original.calibration is None:
        return Table(original.width, Rule(form))
    axes, rule = original.axes, Rule(form, calibrated=True)
    basis = axes.basis.astype(np.float16)
    return Table(original.width, rule, mean=axes.mean, basis=basis, scales=axes.spread)
