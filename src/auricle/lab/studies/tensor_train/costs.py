"""The tables of time, memory and energy."""

from pathlib import Path

import numpy as np

from auricle.compress import energy
from auricle.compress.metrics import PROMPT_TOKENS
from auricle.lab.studies.paired import t_interval
from auricle.lab.studies.reporting import Tables, table
from auricle.lab.studies.tensor_train import power
from auricle.lab.studies.tensor_train.findings import Findings
from auricle.lab.studies.tensor_train.plan import DENSE, QUERIES, TIMED, Arm, Settings

_GENERATED = 50


def estimates(found: Findings) -> Tables:
    """The title and table of each arm's estimated energy against dense, if the runs have counts."""
    if found.table_figure(DENSE, "counts") is None:
        return

    def costs(arm: Arm, access: float) -> list[float]:
        own, output = (energy.Counts(**counts) for counts in found.table_figure(arm, "counts"))
        query = (own, output, found.table_figure(arm, "weights"), PROMPT_TOKENS)
        return [
            energy.papers(own, PROMPT_TOKENS, access),
            energy.look_up(own, PROMPT_TOKENS, access),
            *(energy.whole_query(*query, new, access) for new in (1, _GENERATED)),
        ]

    rows = []
    for arm in (arm for arm in TIMED[1:] if found.table_figure(arm, "counts")):
        shares = [np.divide(costs(arm, x), costs(DENSE, x)) for x in energy.ACCESS_COSTS]
        rows.append([arm.name, *(" / ".join(map(_share, own)) for own in np.transpose(shares))])
    header = ["Table", "The paper's model", "Look-up only", "Whole prompt"]
    header.append(f"With {_GENERATED} new tokens")
    costs_text = " / ".join(map(str, energy.ACCESS_COSTS))
    title = f"Estimated energy against dense, {found.name}, at {costs_text} operations an access"
    yield title, table(header, rows)


def measurements(found: Findings, settings: Settings, log: Path | None) -> Tables:
    """The title and table of the queries' time and memory, and their energy if it was measured."""
    seconds, first, megabytes, turns, threads = (
        found.parts(DENSE, QUERIES, figure).get(0)
        for figure in ("seconds", "first_token", "megabytes", "turns", "threads")
    )
    if not (seconds and first and megabytes and turns):
        return
    header = ["Table", "First token, ms", "Whole query, ms", "Against dense", "Peak memory, MB"]
    rows = {
        name: [
            name,
            f"{1000 * first[name]:.0f}",
            f"{1000 * took:.0f}",
            f"{took / seconds[DENSE.name]:.2f}",
            f"{megabytes[name]:,.0f}" if megabytes[name] else "",
        ]
        for name, took in seconds.items()
    }
    joules = list(map(power.meter(log), turns)) if log else [turn["joules"] for turn in turns]
    if None not in joules:
        header.append(
            f"Joules a query, measured by {'the meter' if log else 'the processor'} (95% interval)"
        )
        for name, rounds in power.net_joules(turns, joules, settings.queries).items():
            ends = " to ".join(f"{end:.3g}" for end in t_interval(rounds) or ())
            rows[name].append(f"{np.mean(rounds):.3g} ({ends})")
    query = f"{PROMPT_TOKENS} tokens in and {settings.new_tokens} out"
    title = (
        f"{settings.rounds * settings.queries} queries, {query}, {found.name}, {threads} threads"
    )
    yield title, table(header, rows.values())


def _share(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.0f}"
