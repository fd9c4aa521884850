"""Running the study: each head is tuned on validation data, and then trained from each seed."""

from dataclasses import asdict
from functools import cache
from pathlib import Path

from auricle.errors import OptionError
from auricle.lab import fingerprints
from auricle.lab.studies.laya import data
from auricle.lab.studies.laya.plan import (
    COMPARED,
    PRIMARY,
    RIVALS,
    Choice,
    Preset,
    ablations,
    candidates,
)
from auricle.lab.studies.laya.trial import Trials
from auricle.lab.studies.machine import Machine, computing
from auricle.lab.studies.results import RESULTS_FILE, Figures, Job, Results

# No run that is scored shares a seed with those that chose its settings.
_TUNING_SEED = 100


def open_results(preset: Preset, folder: Path) -> Results:
    """The results in `folder`, which must be of this preset if there are any."""
    return Results(folder / RESULTS_FILE, "laya", asdict(preset.settings))


def _folders(preset: Preset, root: Path | None, images: Path | None) -> dict[str, Path]:
    """The folder of each benchmark that is there."""
    folders = (
        {name: root / data.FOLDERS[name] for name in preset.settings.benchmarks} if root else {}
    )
    if images and not images.is_dir():
        raise OptionError(f"{images}: no such folder")
    folders |= {"images": images} if images else {}
    if not (found := {name: folder for name, folder in folders.items() if folder.is_dir()}):
        raise OptionError(f"{root}: holds none of {', '.join(sorted(set(data.FOLDERS.values())))}")
    return found


def run(
    preset: Preset,
    results: Results,
    root: Path | None,
    images: Path | None = None,
    *,
    machine: Machine,
) -> None:
    """Do the runs that `results` lacks."""
    folders = _folders(preset, root, images)
    digests = {folder: fingerprints.of_folder(folder) for folder in set(folders.values())}
    results.use_data({f"data for {name}": digests[folder] for name, folder in folders.items()})

    def complete(name: str) -> None:
        @cache
        def trials() -> Trials:
            loaded = data.load(name, folders[name], preset.settings, machine.threads or 1)
            return Trials(name, preset.settings.benchmarks[name], loaded, machine.device)

        def trial(arm: str, seed: int) -> Figures:
            choice, tested = jobs[arm, seed], seed != _TUNING_SEED
            return trials().run(choice, seed, tested=tested, examined=arm == f"{name} laya")

        results.complete(jobs := tuning_jobs(preset, name), trial, machine.report)
        results.complete(jobs := scored_jobs(preset, results, name), trial, machine.report)

    with computing(machine.threads):
        for name in preset.settings.benchmarks:
            if name in folders:
                complete(name)
            else:
                machine.report(f"{name} is left out, as there is no folder {data.FOLDERS[name]}")


def tuning_jobs(preset: Preset, name: str) -> dict[Job, Choice]:
    """The runs that choose each head's settings on a benchmark, with the settings of each."""
    return {
        (f"{name} {head} trial {number}", _TUNING_SEED): choice
        for head in ("laya", *RIVALS) * (name in COMPARED)
        for number, choice in enumerate(candidates(head, preset.settings.benchmarks[name].trials))
    }


def scored_jobs(preset: Preset, results: Results, name: str) -> dict[Job, Choice]:
    """The runs that are scored on a benchmark's test part, with the tuned settings of each.

    There are none until the tuning is done; the process that ends it goes on.
    """
    tuning, tuned = tuning_jobs(preset, name), {"laya": candidates("laya", 1)[0]}
    if not tuning.keys() <= results.rows.keys():
        return {}
    for job in sorted(tuning, key=lambda job: results.rows[job]["valid_accuracy"]):
        tuned[tuning[job].head] = tuning[job]
    changed = ablations(tuned["laya"]) if name in preset.ablated else {}
    arms = [(head, choice, preset.seeds[name != PRIMARY]) for head, choice in tuned.items()]
    arms += [(f"laya {change}", choice, preset.seeds[1]) for change, choice in changed.items()]
    return {
        (f"{name} {arm}", seed): choice
        for seed in range(max(preset.seeds))
        for arm, choice, seeds in arms
        if seed < seeds
    }
