"""Compressing a model's tables by one method, or by the one that measures best."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from auricle.compress.basis import Axes, Calibration
from auricle.compress.measuring import Judge, Quality
from auricle.compress.methods import AUTO, METHODS, Method
from auricle.compress.plans import Original, Plan, UnreachableError
from auricle.compress.subject import Subject
from auricle.models.tables.folder import Role, Tables

# Only methods whose error in a sample of rows is near the least are run through the model.
_MOST_MEASURED, _NEAR = 3, 3.0


@dataclass(frozen=True)
class Tried:
    method: str
    tables: Tables
    quality: Quality


def try_methods(
    subject: Subject, originals: Mapping[Role, Original], method: Method, judge: Judge
) -> list[Tried]:
    """The best first. `check_reach` must have passed."""
    tried = []
    for name, plans in _candidates(originals, method).items():
        tables = {role: plan.table() for role, plan in plans.items()}
        with subject.using(tables):
            tried.append(Tried(name, tables, judge.quality()))
    return sorted(tried, key=lambda one: one.quality.divergence)


def check_reach(method: Method, count: int, width: int, *, calibrated: bool) -> None:
    """Refuse a ratio or a shape before any calibration, by planning for a table of zeros."""
    zeros = np.broadcast_to(np.float32(0), (count, width))
    original = Original(zeros, Calibration(np.eye(width)) if calibrated else None)
    original.axes = Axes(zeros[0], np.eye(width, dtype=np.float32), np.ones(width, np.float32))
    refusals = []
    for name in METHODS if method.name == AUTO else [method.name]:
        try:
            replace(method, name=name, ratio=method.wanted_ratio).plan(original)
        except UnreachableError as error:
            refusals.append(error)
        else:
            return
    raise min(refusals, key=lambda error: error.least_bytes)


def _candidates(originals: Mapping[Role, Original], method: Method) -> dict[str, dict[Role, Plan]]:
    if method.name != AUTO:
        return {method.name: {role: method.plan(original) for role, original in originals.items()}}
    plans: dict[str, dict[Role, Plan]] = {}
    for name in METHODS:
        with suppress(UnreachableError):
            plans |= _candidates(originals, replace(method, name=name, ratio=method.wanted_ratio))
    costs = {name: sum(plan.cost() for plan in own.values()) for name, own in plans.items()}
    ranked = sorted(costs, key=costs.__getitem__)[:_MOST_MEASURED]
    return {name: plans[name] for name in ranked if costs[name] <= _NEAR * costs[ranked[0]]}
