"""Running the study."""

from dataclasses import asdict
from pathlib import Path

from auricle.lab.studies.disentangle.data import Data
from auricle.lab.studies.disentangle.plan import BENCHMARK, Preset
from auricle.lab.studies.disentangle.trial import Trials
from auricle.lab.studies.machine import Machine, computing
from auricle.lab.studies.results import RESULTS_FILE, Figures, Results


def open_results(preset: Preset, folder: Path) -> Results:
    """The results in `folder`, which must be of this preset if there are any."""
    return Results(folder / RESULTS_FILE, "disentangle", asdict(preset.settings))


def run(preset: Preset, results: Results, data: Path, *, machine: Machine) -> None:
    """Do the runs that `results` lacks."""
    results.use_data((corpora := Data(data, preset.settings)).fingerprints())
    trials = Trials(corpora, preset.settings, machine.device)

    def trial(arm: str, seed: int) -> Figures:
        if arm == BENCHMARK:
            return trials.benchmark(seed)
        return trials.recogniser(arm, preset.recognisers[arm], seed)

    with computing(machine.threads):
        results.complete(preset.jobs(), trial, machine.report)
