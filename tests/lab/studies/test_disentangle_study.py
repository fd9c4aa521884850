import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from auricle.compress.pretrained import Pretrained
from auricle.errors import OptionError
from auricle.lab.studies.disentangle import report, study
from auricle.lab.studies.disentangle.data import Data
from auricle.lab.studies.disentangle.diarizing import always_active
from auricle.lab.studies.disentangle.plan import PENALISED, PLAIN, PRESETS, Mixing
from auricle.lab.studies.disentangle.trial import Trials
from auricle.lab.studies.fitting import Budget
from auricle.lab.studies.machine import Machine
from auricle.lab.tasks.recogniser.data import features_of
from auricle.lab.tasks.recogniser.whisper import SlowHeadWhisper, without_loop
from auricle.nn.hybrid import HybridSize
from tests.helpers import RATE, check_published_tables, lines, music, silence, write_media

TOY = replace(
    PRESETS["paper"].settings,
    size=HybridSize(16, 1, 8, 1, 8, 2),
    recognition=Budget(2, 1, 1e-3),
    beam=1,
    mixing=Mixing(2, 1, 2),
    diarization=Budget(1, 2, 1e-3),
    benchmark=Budget(1, 2, 1e-3),
    benchmark_size=(8, 1, 8),
    channels=2,
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """LibriSpeech, Libri2Mix and noise, in their official layouts."""
    root = tmp_path_factory.mktemp("data")
    said = [samples[:RATE] for samples, _ in lines()]
    for first, subset in enumerate(["train-clean-100", "dev-clean", "test-clean", "test-other"]):
        for voice in range(2):
            speaker = 2 * first + voice
            (folder := root / "librispeech" / subset / str(speaker) / "7").mkdir(parents=True)
            for take in range(2):
                write_media(folder / f"{speaker}-7-{take}.flac", said[voice + 2 * take], "flac")
            (folder / f"{speaker}-7.trans.txt").write_text(f"{speaker}-7-0 A B\n{speaker}-7-1 C\n")
    sources = {"s1": np.r_[said[0], said[2]], "s2": np.r_[said[1], silence(1)]}
    for part in ("train-100", "dev", "test"):
        for name, samples in (sources | {"mix_both": sum(sources.values()) / 2}).items():
            (folder := root / "Libri2Mix" / "wav16k" / "max" / part / name).mkdir(parents=True)
            write_media(folder / "a_b.wav", samples)
    (root / "noise").mkdir()
    for seed in range(2):
        write_media(root / "noise" / f"{seed}.wav", music(1, seed))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AURICLE_CACHE", str(root / "cache"))
        yield root


@pytest.mark.slow
def test_the_paper_preset_runs_end_to_end(root, tmp_path):
    assert len(PRESETS["paper"].jobs()) == 2 * 7 + (18 + 2) * 2
    preset = replace(PRESETS["paper"], settings=TOY, seeds=(2, 1))
    results = study.open_results(preset, tmp_path)
    with pytest.raises(OptionError, match="no pair has finished"):
        report.write(preset, results, tmp_path)
    study.run(preset, results, root, machine=Machine())
    report.write(preset, results, tmp_path)
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    for expected in ("7 of 7 runs", "| WER | 2 |", "test-other", "Both always", "channel head"):
        assert expected in text
    assert "nan" not in text
    assert all((tmp_path / f"{x}.png").stat().st_size for x in ("maps", "probes"))


@pytest.mark.slow
def test_the_whisper_preset_runs_end_to_end(root, tmp_path):
    assert len(PRESETS["whisper"].jobs()) == 2 * 7 + 2 * 2
    for name, subsets in (
        ("train", "train-clean-100 dev-clean"),
        ("test", "test-clean test-other"),
    ):
        for subset in subsets.split():
            shutil.copytree(
                root / "librispeech" / subset, tmp_path / name / "all", dirs_exist_ok=True
            )
    shutil.copytree(root / "noise", tmp_path / "noise")
    small = {x: getattr(TOY, x) for x in ("mixing", "diarization", "benchmark", "channels")}
    small |= {"corpus": "train", "test_corpus": "test", "every": 1}
    settings = replace(PRESETS["whisper"].settings, **small)
    preset = replace(PRESETS["whisper"], settings=settings, seeds=(1, 1))
    study.run(preset, results := study.open_results(preset, tmp_path), tmp_path, machine=Machine())
    report.write(preset, results, tmp_path)
    assert "| DER, head frozen | 1 |" in (tmp_path / "report.md").read_text(encoding="utf-8")
    plain, once, tenfold = (results.rows[arm, 0]["training_loss"][0] for arm in preset.recognisers)
    assert tenfold - plain == pytest.approx(10 * (once - plain), rel=1e-3)
    assert once > plain


def test_only_the_last_heads_learn_faster():
    model = SlowHeadWhisper("tiny", (0,), 0.1)
    before = model.layers[0].attention.value.weight.detach().clone()
    model.hasten_last_heads(25)
    value = model.layers[0].attention.value
    torch.testing.assert_close(value.weight, before)
    value.weight.sum().backward()
    torch.optim.Adam(value.parameters(), 1e-3).step()
    steps = (before - value.weight).detach().view(6, -1).mean(1)
    assert steps.tolist() == pytest.approx([1e-3] * 5 + [25e-3], rel=1e-3)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (" he said no no no and left", " he said no no no and left"),
        (" he said no no no no no no no n", " he said no"),
        (" and so it went on and so it went on and so it went on and", " and so it went on"),
    ],
)
def test_a_text_ends_where_it_loops(text, kept):
    assert without_loop(text) == kept


def test_the_whisper_of_disentangled_layers_is_the_one_of_transformers():
    samples, text = lines()[2]
    features = torch.tensor(features_of(np.pad(samples, (0, 30 * RATE - len(samples)))))[None]
    model, padding = SlowHeadWhisper("tiny", (), 0.1).eval(), torch.zeros(1, 3000, dtype=torch.bool)
    with torch.no_grad():
        wanted = Pretrained.open("tiny").model.model.encoder(features.mT / 3).last_hidden_state
        torch.testing.assert_close(
            model.encode(features, padding).states, wanted[:, ::2], atol=1e-2, rtol=0
        )
    assert model.transcribe(features, padding) == [f" {text}"]


@pytest.mark.slow
def test_the_arms_of_a_seed_differ_by_the_penalty_alone(root):
    trials = Trials(Data(root, TOY), replace(TOY, penalty=0.0), "cpu")
    plain, penalised = trials.recogniser(PLAIN, (), 1), trials.recogniser(PENALISED, (0,), 1)
    for figure in ("training_loss", "unfrozen der", "speaker_probe"):
        assert plain[figure] == penalised[figure]


@pytest.mark.slow
def test_the_four_conditions(root):
    mixtures = Data(root, TOY).mixtures
    one, gapless, apart, together = (mixtures[f"{n}.0"]["seen"][0].activity for n in range(1, 5))
    assert one[:, 0].any()
    assert not one[:, 1].any()

    def gap(activity):
        return activity[:, 1].argmax() - np.flatnonzero(activity[:, 0])[-1] - 1

    assert (gap(gapless), gap(apart) >= 12, together[0].tolist()) == (0, True, [1, 1])
    read = mixtures["4.0"]["unseen"]
    assert (len(read[0].activity), read[0].activity[-10].tolist()) == (51, [1, 0])
    spoken = read[0].activity.sum()
    assert always_active(read, 2) == pytest.approx((2 * 51 - spoken) / spoken)


@pytest.mark.slow
def test_the_published_page_holds_the_tables_of_the_committed_results(tmp_path):
    text = check_published_tables("disentangle", tmp_path, {"whisper": "", "pilot": "pilot"})
    assert all(f"{runs} of {runs} runs" in text for runs in (18, 6))
