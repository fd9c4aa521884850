from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from auricle.errors import OptionError
from auricle.lab.corpora.labelled import load
from auricle.lab.studies.fitting import Budget
from auricle.lab.studies.hrf import report, shrinking, study
from auricle.lab.studies.hrf.data import Data, Part
from auricle.lab.studies.hrf.plan import PRESETS, Arm, Settings
from auricle.lab.studies.hrf.trial import Trials
from auricle.lab.studies.machine import Machine
from auricle.nn import classifiers
from tests.helpers import check_published_tables

BUDGET = Budget(1, 32, 1e-3)
TOY = Settings(BUDGET, BUDGET, frames=20, longest=30)


@pytest.mark.slow
def test_the_paper_preset_runs_from_end_to_end(clips, tmp_path):
    every = PRESETS["paper"].arms
    assert len(every) == (7 + 10 + 7) * 3 + 3 * 12
    # These meet every model, placement, ratio, depth, activation and control.
    arms = dict.fromkeys([*(x for x in every if x.is_primary), *every[3::4], *every[-12:]])
    assert [len({getattr(x, part) for x in arms}) for part in vars(every[0])] == [
        3,
        11,
        3,
        3,
        3,
        6,
        3,
    ]
    preset = replace(PRESETS["paper"], settings=TOY, arms=tuple(arms), seeds=(1, 1))
    results = study.open_results(preset, tmp_path, "own")
    with pytest.raises(OptionError, match="no pair has"):
        report.write(preset, results, tmp_path)
    study.run(preset, results, clips, machine=Machine(report=len))
    report.write(preset, results, tmp_path)
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert f"{len(preset.jobs())} of {len(preset.jobs())} runs" in text
    assert "nan" not in text
    for (arm, _), row in results.rows.items():
        plain = results.rows[f"{arm.split()[0]} plain", 0]["parameters"]
        assert (row["parameters"] > plain) == arm.endswith(("relu", "gelu", "original"))
        if "same_as_plain" in row:
            assert row["same_as_plain"]
            assert row["fold_error_float64"] < 1e-10
            assert row["fold_error_float32"] < 1e-5
    with pytest.raises(OptionError, match="other settings"):
        study.open_results(preset, tmp_path, "emodb")


@pytest.mark.slow
def test_hrf_and_its_merged_start_begin_as_one_model_on_the_same_batch(clips):
    trials = Trials(Data(load("own", clips), 30, "cpu", voted=False), TOY, "cpu")
    arms = Arm("conformer", "ffn2"), Arm("conformer", control="merged-start"), Arm("conformer")
    wide, merged, plain = (trials.run(arm, 3)["training_loss"][0] for arm in arms)
    assert wide == pytest.approx(merged, abs=1e-6)
    assert wide != pytest.approx(plain, abs=1e-6)


def test_people_are_scored_by_the_vote_of_their_clips(clips):
    said = [0, 0, 1, 1, 0, 0]
    features = [np.eye(2, dtype=np.float32)[[x]] for x in said]
    part = Part(features, torch.tensor([0, 0, 0, 1, 1, 1]), list("aaabcc"))
    found = [
        Data(load("own", clips), 30, "cpu", voted=voted).scores(lambda x, _: x[:, 0], part)["wa"]
        for voted in (False, True)
    ]
    assert found == pytest.approx([50, 200 / 3])


def test_the_compressed_controls_have_the_size_that_they_report():
    pruned, factored = (classifiers.ConvTransformer(78, 6, 1, 32, 32) for _ in range(2))
    size = shrinking.prune(pruned, 6730)
    layers = [x for x in pruned.modules() if isinstance(x, nn.Linear | nn.Conv1d)]
    zeros = sum(int((layer.weight == 0).sum()) for layer in layers)
    assert 6700 < size == sum(x.numel() for x in pruned.parameters()) - zeros <= 6730
    assert 5700 < shrinking.factorise(factored, 6730) <= 6730
    assert torch.linalg.matrix_rank(factored.layers[0].attention.query.weight) == 6


@pytest.mark.slow
def test_the_published_page_holds_the_tables_of_the_committed_results(tmp_path):
    runs = len(PRESETS["small"].jobs())
    assert f"{runs} of {runs} runs" in check_published_tables("hrf", tmp_path)
