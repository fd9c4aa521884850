"""Running the study."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import torch

from auricle.lab import fingerprints
from auricle.lab.studies.machine import computing
from auricle.lab.studies.results import RESULTS_FILE, Figures, Results
from auricle.lab.studies.tensor_train import queries
from auricle.lab.studies.tensor_train.data import Data
from auricle.lab.studies.tensor_train.plan import DENSE, PERPLEXITY, QUERIES, TIMED, Job, Preset
from auricle.lab.studies.tensor_train.trial import Trials

Report = Callable[[str], None]


def open_results(preset: Preset, folder: Path) -> Results:
    """The results in `folder`, which must be of this preset and its models if there are any."""
    settings = {**asdict(preset.settings), "models": preset.models}
    return Results(folder / RESULTS_FILE, "tensor-train", settings)


@torch.no_grad()
def score(
    preset: Preset, results: Results, data: Data, threads: int | None = None, report: Report = print
) -> None:
    """Do the tests of quality that `results` lacks, those on all of the text last."""
    results.use_data(_fingerprints(preset, data))
    trials = lru_cache(1)(lambda model: Trials(model, data, preset.settings))

    def complete(jobs: Iterable[tuple[Job, int]]) -> None:
        possible = [(job, part) for job, part in jobs if job.test in (PERPLEXITY, *data.tasks)]
        named = {job.name: job for job, _ in possible}

        def run(name: str, part: int) -> Figures:
            return trials(named[name].model).run(named[name].arm, named[name].test, part)

        results.complete([(job.name, part) for job, part in possible], run, report)

    generative = []
    with computing(threads):
        for model in preset.models:
            own = trials(model)
            generative += [model] * own.generative
            complete(preset.jobs(model, generative=own.generative, width=own.width))
        for model in generative:
            complete(preset.long_jobs(model))


@torch.no_grad()
def time_queries(
    preset: Preset, results: Results, data: Data, threads: int | None = None, report: Report = print
) -> None:
    """Run the benchmark of queries, which needs the machine to itself."""
    results.use_data(_fingerprints(preset, data))

    def run(name: str, _: int) -> Figures:
        trials = Trials(models[name], data, preset.settings)
        if not trials.generative:
            return {}
        arms = {arm.name: trials.compressed(arm)[0] for arm in TIMED}
        return queries.benchmark(
            trials.pretrained, arms, torch.cat(trials.windows), preset.settings
        )

    chosen = preset.models if preset.thorough else preset.models[:1]
    models = {Job(model, DENSE, QUERIES).name: model for model in chosen}
    with computing(threads):
        results.complete([(name, 0) for name in models], run, report)


def _fingerprints(preset: Preset, data: Data) -> fingerprints.Fingerprints:
    found = {"text": fingerprints.of_value(data.text)}
    for task, questions in data.tasks.items():
        found[f"questions for {task}"] = fingerprints.of_value([asdict(x) for x in questions])
    for folder in filter(Path.is_dir, map(Path, preset.models)):
        found[f"weights in {folder}"] = fingerprints.of_files(sorted(folder.glob("*.safetensors")))
    return found
