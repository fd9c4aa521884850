"""The study's tables and pictures."""

from pathlib import Path

import numpy as np

from auricle.errors import OptionError
from auricle.lab import plots
from auricle.lab.studies.paired import PRIMARY_SEEDS, contrast, primary
from auricle.lab.studies.reporting import Tables, contrast_table, table, write_report
from auricle.lab.studies.results import Results
from auricle.lab.studies.tensor_train import costs, plan
from auricle.lab.studies.tensor_train.findings import Findings, change, perplexity
from auricle.lab.studies.tensor_train.plan import DENSE, PERPLEXITY, TASKS, Arm, Preset


def write(preset: Preset, results: Results, folder: Path, power_log: Path | None = None) -> None:
    """Write the report and its plots into `folder`."""
    if not results.rows:
        raise OptionError(f"{results.path}: it holds no runs yet; give --data")
    models = [Findings(results, model) for model in preset.models]
    arms = plan.sweep(preset.settings.ratios, plan.GPT2_WIDTH)
    generative = [found for found in models if found.parts(DENSE, PERPLEXITY)]
    tables = [*_primary(models[0]), *_headline(generative), *_fixed(generative)]
    for number, found in enumerate(models):
        tables += _tasks(found, arms)
        if found in generative and (preset.thorough or not number):
            tables += [*_sweep(found, arms), *costs.estimates(found)]
            _plot(folder / f"sizes{number or ''}.png", found, arms)
        tables += costs.measurements(found, preset.settings, power_log)
    write_report(folder, "Token tables as tensor trains", tables)


def _primary(found: Findings) -> Tables:
    contrasts = []
    for arm, baseline, test in plan.PRIMARY:
        sides = [dict(list(found.parts(x, test).items())[:PRIMARY_SEEDS]) for x in (arm, baseline)]
        if sides[0].keys() & sides[1].keys():
            measure = "loss in nats" if test == PERPLEXITY else f"accuracy on {test}"
            contrasts.append(contrast(f"{arm.name} − {baseline.name}: {measure}", *sides))
    if contrasts:
        yield f"Primary contrasts, {found.name}", contrast_table(primary(contrasts))


def _headline(generative: list[Findings]) -> Tables:
    rows = []
    for found in generative:
        for arm in plan.HEADLINE[1:]:
            if ends := found.interval(arm, PERPLEXITY):
                shared = found.shared(arm, PERPLEXITY)
                name = arm.name.replace("auto", f"auto ({found.table_figure(arm, 'method')})")
                tokens = sum(found.parts(arm, PERPLEXITY, "count")[part] for part in shared)
                row = [found.name, name, *_sizes(found, arm), f"{tokens:,}"]
                losses = (found.score(x, PERPLEXITY, shared) for x in (DENSE, arm))
                row += [f"{perplexity(loss):.2f}" for loss in losses]
                interval = " to ".join(change(perplexity(end)) for end in ends)
                rows.append([*row, change(found.perplexity_ratio(arm)), interval])
    sizes = ["Table smaller by", "Model smaller by"]
    header = ["Model", "Table", *sizes, "Tokens", "Dense", "Compressed", "Change", "95% interval"]
    if rows:
        yield "Perplexity with the output layer tied", table(header, rows)


def _fixed(generative: list[Findings]) -> Tables:
    if generative:
        dense = [
            f"{perplexity(next(iter(x.parts(DENSE, PERPLEXITY).values()))):.1f}" for x in generative
        ]
        rows = [
            [arm.name, *(change(x.perplexity_ratio(arm, 1)) for x in generative)]
            for arm in plan.FIXED[1:]
        ]
        text = table(["Table", *(x.name for x in generative)], [["dense", *dense], *rows])
        yield "Perplexity of every model, on the first part", text


def _tasks(found: Findings, arms: list[Arm]) -> Tables:
    if not (tasks := [task for task in TASKS if found.parts(DENSE, task)]):
        return

    def cell(arm: Arm, task: str) -> str:
        if not found.parts(arm, task):
            return ""
        ends = None if arm == DENSE else found.interval(arm, task)
        margin = f" ({100 * ends[0]:+z.0f} to {100 * ends[1]:+z.0f})" if ends else ""
        return f"{100 * found.score(arm, task):.1f}{margin}"

    def commonest(task: str) -> str:
        golds = found.parts(DENSE, task, "golds").values()
        counts = np.bincount(np.concatenate([np.repeat(range(len(x)), x) for x in golds]))
        return f"{100 * counts.max() / counts.sum():.1f}"

    rows = [[arm.name, *cells] for arm in arms if any(cells := [cell(arm, x) for x in tasks])]
    rows.append(["always the commonest answer", *map(commonest, tasks)])
    counts = [sum(found.parts(DENSE, task, "count").values()) for task in tasks]
    header = ["Table", *(f"{task} ({count:,})" for task, count in zip(tasks, counts, strict=True))]
    yield f"Accuracy, {found.name}, with the 95% interval of the change", table(header, rows)


def _sweep(found: Findings, arms: list[Arm]) -> Tables:
    rows = []
    for arm in sorted(arms[1:], key=lambda arm: (arm.input_only, arm.family)):
        if found.table_figure(arm, "ratio"):
            error = f"{found.table_figure(arm, 'error'):.3f}"
            rise = change(found.perplexity_ratio(arm, _parts(found, arms)))
            rows.append([arm.name, *_sizes(found, arm), error, rise])
        elif reason := found.table_figure(arm, "refused"):
            rows.append([arm.name, "", "", "", reason])
    header = ["Table", "Table smaller by", "Model smaller by", "A row's error", "Perplexity"]
    yield f"Every setting, {found.name}", table(header, rows)


def _plot(path: Path, found: Findings, arms: list[Arm]) -> None:
    panels: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for arm in (arm for arm in arms[1:] if arm != plan.DEFAULT):
        if (rise := found.perplexity_ratio(arm, _parts(found, arms))) is not None:
            title = "Input table alone" if arm.input_only else "Output layer too"
            rounding = arm.method is not None and arm.method.name in ("float16", "int8", "int4")
            name = (
                ", ".join(["float16 / int8 / int4", *arm.family.split(", ")[1:]])
                if rounding
                else arm.family
            )
            if arm.method is not None and (arm.method.error or arm.method.shape):
                name += ", by error" if arm.method.error else ", given shapes"
            point = (found.table_figure(arm, "ratio"), float(np.log(rise)))
            panels.setdefault(f"{title}, {found.name}", {}).setdefault(name, []).append(point)
    labels = ("Table smaller by", "Rise in loss, nats (0.7 doubles the perplexity)")
    plots.trade_offs(path, panels, labels)


def _sizes(found: Findings, arm: Arm) -> list[str]:
    return [f"{found.table_figure(arm, size):.2f}" for size in ("ratio", "model_ratio")]


def _parts(found: Findings, arms: list[Arm]) -> int:
    """How many parts of the text all arms that ran were scored on."""
    return min(filter(None, (len(found.parts(arm, PERPLEXITY)) for arm in arms)))
