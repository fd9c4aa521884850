from dataclasses import replace

import pytest
import torch

from auricle.errors import OptionError
from auricle.lab.studies.machine import Machine
from auricle.lab.studies.positions import report, study
from auricle.lab.studies.positions.data import Data
from auricle.lab.studies.positions.network import StrongEnhancer
from auricle.lab.studies.positions.plan import DISTANCE_ONLY, PRESETS, Arm, StrongSettings
from auricle.lab.studies.positions.trial import Trials, attention_figures
from auricle.nn.enhancer import Enhancer, EnhancerSize
from auricle.nn.positions import Positions
from tests.helpers import check_published_tables, music, speech, write_media

TOY = replace(
    PRESETS["paper"].settings,
    size=EnhancerSize(8, 2, 1, 8),
    steps=2,
    batch=2,
    lengths=(1, 2),
    primary_seconds=2,
    recordings=1,
    piece_seconds=2,
)


@pytest.fixture
def folders(tmp_path, own_cache):
    for name, samples in {
        "librispeech/a": speech(0, 2)[0],
        "librispeech-test-clean/b": speech(1)[0],
        "noise/a": music(2),
        "noise/b": music(2, seed=1),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_media(tmp_path / f"{name}.wav", samples)
    return tmp_path


@pytest.mark.slow
def test_the_paper_preset_is_the_full_grid_and_each_part_of_it_runs(folders):
    paper = PRESETS["paper"]
    assert len(paper.arms) == 11 * 4 * 2 * 2 + 2
    assert len(paper.jobs()) == 4 * 7 + (len(paper.arms) - 4) * 2
    # Every fifteenth arm meets every scheme, target, length and direction.
    arms = dict.fromkeys([Arm("learnlin"), Arm("kerple"), *paper.arms[::15], *paper.arms[-2:]])
    assert [len({getattr(x, part) for x in arms}) for part in vars(Arm("none"))] == [13, 4, 2, 2]
    preset, output = replace(paper, settings=TOY, arms=tuple(arms), seeds=(2, 1)), folders / "out"
    results = study.open_results(preset, output)
    with pytest.raises(OptionError, match="no run has finished"):
        report.write(preset, results, output)
    study.run(preset, results, folders, machine=Machine())
    report.write(preset, results, output)
    text = (output / "report.md").read_text(encoding="utf-8")
    assert f"{len(arms) + 2} of {len(arms) + 2} runs" in text
    for expected in ("LearnLin − KERPLE, 2 s | 2 |", "Slopes × 0.5", "cIRM, 2 s clips", "causal"):
        assert expected in text
    assert "nan" not in text
    assert (output / "contrasts.png").read_bytes().startswith(b"\x89PNG")


def test_arms_of_one_seed_get_the_same_batches_and_first_weights(folders):
    trials = Trials(Data(folders, TOY), TOY)
    # LearnLin starts as No-Pos, so their first losses agree only if all else does.
    first, again, other_seed = (
        trials.train(Arm(scheme), seed)[1][0]
        for scheme, seed in (("learnlin", 0), ("none", 0), ("none", 1))
    )
    assert first == again != other_seed
    model = trials.train(Arm(DISTANCE_ONLY), 0)[0]
    assert model.layers[0].attention.query.weight.grad is None


def test_only_attention_joins_the_strong_enhancers_frames_and_arms_share_its_first_weights():
    def made(positions):
        torch.manual_seed(0)
        return StrongEnhancer(positions, TOY.size)

    alone, spectra = made(Positions(2, span=0)), torch.rand(1, 9, 257)
    torch.testing.assert_close(alone(spectra)[:, 4:5], alone(spectra[:, 4:5]))
    others = made("kerple").state_dict()
    assert all(x.equal(others[name]) for name, x in alone.state_dict().items())


@pytest.mark.slow
def test_the_strong_enhancer_learns(folders):
    settings = StrongSettings(**vars(TOY) | {"steps": 40, "warmup": 4, "peak_rate": 0.01})
    figures = Trials(Data(folders, settings), settings).run(Arm("learnlin"), 0)
    assert sum(figures["training_loss"][-3:]) < sum(figures["training_loss"][:3])
    assert len(figures["slopes"]) == len(figures["median_distances"]) == 2


def test_attended_distances_follow_the_slopes():
    torch.manual_seed(0)
    model = Enhancer(size=EnhancerSize(12, 3, 2, 8))
    model.positions.beta.data = torch.tensor([-9.0, -0.05, 9.0])
    for layer in model.layers:
        layer.attention.query.weight.data *= 0
    figures = attention_figures(model, torch.randn(1, 999 * 256))
    assert figures["content_logit_p95"] == 0
    assert figures["median_distances"] == pytest.approx([0, 0.693 / 0.05, 750], abs=1.5)


@pytest.mark.slow
def test_the_published_page_holds_the_tables_of_the_committed_results(tmp_path):
    places = {"strong": "", "pilot": "pilot", "small": "survey"}
    text = check_published_tables("positions", tmp_path, places)
    for runs in (len(PRESETS[name].jobs()) for name in places):
        assert f"{runs} of {runs} runs" in text
