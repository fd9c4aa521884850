"""Measured energy: from the processor's own counter, or from a power meter's log."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TypedDict

import numpy as np

from auricle.base.tables import read_table
from auricle.errors import FormatError

IDLE = "idle"
COUNTER = Path("/sys/class/powercap/intel-rapl:0")
_COLUMNS = {"time": ["time", "timestamp"], "watts": ["watts", "power", "w"]}


class Turn(TypedDict):
    """A stretch of time in which one arm answered queries, or the machine was idle."""

    arm: str
    start: int
    """Unix time in milliseconds."""
    end: int
    joules: float | None
    """By the counter, where one can be read."""


@contextmanager
def turn(arm: str, turns: list[Turn]) -> Iterator[None]:
    """Time the block, read the processor's energy counter around it, and append it to `turns`."""
    before, start = _counter("energy_uj"), time.time_ns() // 10**6
    yield
    after, most = _counter("energy_uj"), _counter("max_energy_range_uj")
    joules = None if before is None or after is None or not most else (after - before) % most / 1e6
    turns.append(Turn(arm=arm, start=start, end=time.time_ns() // 10**6, joules=joules))


def meter(log: Path) -> Callable[[Turn], float]:
    """A function that gives a turn's joules, by straight lines between the readings in `log`."""
    readings = []
    for number, row in read_table(log, _COLUMNS).items():
        try:
            readings.append((_milliseconds(row["time"]), float(row["watts"].replace(",", "."))))
            if not np.isfinite(readings[-1]).all():
                raise ValueError("not finite")
        except ValueError as error:
            raise FormatError(
                f"{log}: row {number}: needs a Unix or ISO 8601 time, and watts: {error}"
            ) from error
    times, watts = np.reshape(sorted(readings), (-1, 2)).T

    def joules(turn: Turn) -> float:
        start, end = turn["start"], turn["end"]
        inside = times[(times > start) & (times < end)]
        if not len(inside) or times[0] > start or times[-1] < end:
            when = " to ".join(f"{edge / 1000:.1f}" for edge in (start, end))
            raise FormatError(f"{log}: its readings do not cover the Unix times {when}")
        at = np.concatenate([[start], inside, [end]])
        return float(np.trapezoid(np.interp(at, times, watts), at) / 1000)

    return joules


def net_joules(
    turns: Sequence[Turn], joules: Sequence[float], queries: int
) -> dict[str, list[float]]:
    """The joules of one query for each arm and round, less what the idle machine draws."""
    seconds = [(turn["end"] - turn["start"]) / 1000 for turn in turns]
    idle = [at for at, turn in enumerate(turns) if turn["arm"] == IDLE]
    watts = sum(joules[at] for at in idle) / sum(seconds[at] for at in idle)
    found: dict[str, list[float]] = {}
    for turn, used, took in zip(turns, joules, seconds, strict=True):
        if turn["arm"] != IDLE:
            found.setdefault(turn["arm"], []).append((used - watts * took) / queries)
    return found


def _counter(name: str) -> int | None:
    try:
        return int((COUNTER / name).read_text())
    except (OSError, ValueError):
        return None


def _milliseconds(text: str) -> float:
    try:
        return 1000 * float(text.replace(",", "."))
    except ValueError:
        return 1000 * datetime.fromisoformat(text).timestamp()
