"""Running the study."""

from dataclasses import asdict
from pathlib import Path

from auricle.errors import OptionError
from auricle.lab import fingerprints
from auricle.lab.corpora import labelled
from auricle.lab.studies.hrf.data import Data
from auricle.lab.studies.hrf.plan import Preset
from auricle.lab.studies.hrf.trial import Trials
from auricle.lab.studies.machine import Machine, computing
from auricle.lab.studies.results import RESULTS_FILE, Results


def open_results(preset: Preset, folder: Path, corpus: str, fold: int | None = None) -> Results:
    """The results in `folder`, which must be of this preset, corpus and fold if there are any."""
    if fold is not None and corpus != "iemocap":
        raise OptionError(f"only iemocap has folds, and the corpus is {corpus}")
    settings = {**asdict(preset.settings), "corpus": corpus, "fold": fold}
    return Results(folder / RESULTS_FILE, "hrf", settings)


def run(preset: Preset, results: Results, data: Path, *, machine: Machine) -> None:
    """Do the runs that `results` lacks, on the corpus that it was opened for."""
    corpus, fold = results.settings["corpus"], results.settings["fold"]
    data = data / corpus if corpus != "own" and (data / corpus).is_dir() else data
    parts = labelled.load(corpus, data, **({} if fold is None else {"fold": fold}))
    results.use_data({"clips": fingerprints.of_parts(parts)})
    features = Data(parts, preset.settings.longest, machine.device, voted=corpus in labelled.VOTED)
    trials, arms = (
        Trials(features, preset.settings, machine.device),
        {x.name: x for x in preset.arms},
    )
    jobs = [(arm.name, seed) for arm, seed in preset.jobs()]
    with computing(machine.threads):
        results.complete(jobs, lambda name, seed: trials.run(arms[name], seed), machine.report)
