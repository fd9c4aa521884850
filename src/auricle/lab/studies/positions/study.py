"""Running the study."""

from dataclasses import asdict
from pathlib import Path

from auricle.lab import fingerprints
from auricle.lab.corpora.folders import audio_files
from auricle.lab.studies.machine import Machine, computing
from auricle.lab.studies.positions.data import NOISE, SPEECH, TEST_SPEECH, Data
from auricle.lab.studies.positions.plan import UNPROCESSED, Preset, StrongSettings
from auricle.lab.studies.positions.trial import Trials
from auricle.lab.studies.results import RESULTS_FILE, Figures, Results


def open_results(preset: Preset, folder: Path) -> Results:
    """The results in `folder`, which must be of this preset if there are any."""
    return Results(folder / RESULTS_FILE, "positions", asdict(preset.settings))


def run(preset: Preset, results: Results, data: Path, *, machine: Machine) -> None:
    """Do the runs that `results` lacks."""
    trials = Trials(Data(data, preset.settings), preset.settings, machine.device)
    names = (SPEECH, NOISE, TEST_SPEECH)
    results.use_data({f"data in {x}": fingerprints.of_files(audio_files(data / x)) for x in names})
    arms = {arm.name: arm for arm in preset.arms}

    def trial(name: str, seed: int) -> Figures:
        return trials.unprocessed(seed) if name == UNPROCESSED else trials.run(arms[name], seed)

    jobs = [(UNPROCESSED, seed) for seed in {seed for _, seed in preset.jobs()}]
    jobs += [(arm.name, seed) for arm, seed in preset.jobs()]
    with computing(machine.threads, bfloat16=isinstance(preset.settings, StrongSettings)):
        results.complete(sorted(jobs, key=lambda job: job[1]), trial, machine.report)
