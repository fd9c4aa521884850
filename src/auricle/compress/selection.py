"""Compressing a model's tables by one method, or by the one that measures best."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from auricle.compress.basis import Axes, Calibration
from auricle.compress.methods import AUTO, METHODS, Method
from auricle.compress.metrics import Quality, QualityMeter
from auricle.compress.pretrained import Pretrained
from auricle.compress.schemes import DenseTable, Scheme, UnreachableError
from auricle.models.tables.folder import Role, Tables

# `auto` runs the model with at most this many methods, and only with those whose error on a sample
# of rows is within this factor of the least.
_MAX_MEASURED, _MAX_COST_FACTOR = 3, 3.0


@dataclass(frozen=True)
class Candidate:
    """The tables that one method made, and the model's quality with them."""

    method: str
    tables: Tables
    quality: Quality


def rank_methods(
    pretrained: Pretrained,
    dense_tables: Mapping[Role, DenseTable],
    method: Method,
    meter: QualityMeter,
) -> list[Candidate]:
    """Compress by the method, or for `auto` by a shortlist, and sort by rising divergence.

    `check_reachable` must have passed.
    """
    candidates = []
    for name, schemes in _shortlist(dense_tables, method).items():
        tables = {role: scheme.table() for role, scheme in schemes.items()}
        with pretrained.with_tables(tables):
            candidates.append(Candidate(name, tables, meter.quality()))
    return sorted(candidates, key=lambda one: one.quality.divergence)


def check_reachable(method: Method, count: int, width: int, *, calibrated: bool) -> None:
    """Refuse a ratio or a shape before any calibration, by trying it on a table of zeros."""
    zeros = np.broadcast_to(np.float32(0), (count, width))
    dense = DenseTable(zeros, Calibration(np.eye(width)) if calibrated else None)
    dense.axes = Axes(zeros[0], np.eye(width, dtype=np.float32), np.ones(width, np.float32))
    errors = []
    for name in METHODS if method.name == AUTO else [method.name]:
        try:
            replace(method, name=name, ratio=method.wanted_ratio).scheme(dense)
        except UnreachableError as error:
            errors.append(error)
        else:
            return
    raise min(errors, key=lambda error: error.min_bytes)


def _shortlist(
    dense_tables: Mapping[Role, DenseTable], method: Method
) -> dict[str, dict[Role, Scheme]]:
    """The schemes to measure, by method: the one that was named, or the most promising."""
    if method.name != AUTO:
        return {method.name: {role: method.scheme(dense) for role, dense in dense_tables.items()}}
    schemes: dict[str, dict[Role, Scheme]] = {}
    for name in METHODS:
        with suppress(UnreachableError):
            schemes |= _shortlist(
                dense_tables, replace(method, name=name, ratio=method.wanted_ratio)
            )
    costs = {name: sum(scheme.cost() for scheme in own.values()) for name, own in schemes.items()}
    ranked = sorted(costs, key=costs.__getitem__)[:_MAX_MEASURED]
    return {
        name: schemes[name] for name in ranked if costs[name] <= _MAX_COST_FACTOR * costs[ranked[0]]
    }
