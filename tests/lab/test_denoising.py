import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import auricle
from auricle.errors import OptionError
from auricle.evaluation.quality import pesq, si_sdr
from auricle.lab import training
from auricle.lab.corpora.material import folder_material
from auricle.lab.optimisers import MuonWithAdamW
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Workspace
from auricle.lab.tasks.denoiser.data import Mixing, Mixtures
from auricle.lab.tasks.denoiser.network import DenoiserConfig, DenoiserNetwork
from auricle.lab.tasks.denoiser.perceptual_loss import Disturbance
from auricle.lab.tasks.denoiser.task import DenoisingTask
from auricle.models.cards import GRAPH_FILE, SHIPPED, Card
from auricle.nn.enhancement import istft, power, stft
from auricle.nn.hrf import ExpandedLinear
from tests.helpers import ROOT, lines, music, silence, write_media

RECIPE = """
task = "denoising"
seed = 1
schedule = {steps = 999, batch = 4, learning_rate = 0.02, validate_every = 20}
[settings]
frames = 48
tuning_examples = 8
network = {causal = true, span = 8, width = 16, layers = 1, feed_forward = 16, channels = 8}
mixing = {snr = [0, 10], babble = 0}
"""


@pytest.fixture
def folders(tmp_path, own_cache):
    """As a user has them: several formats, folders within, and files that are not audio."""
    (tmp_path / "speech" / "more").mkdir(parents=True)
    (tmp_path / "noise").mkdir()
    for number, (samples, _) in enumerate(lines()):
        write_media(tmp_path / "speech" / "more" / f"{number}.FLAC", samples, "flac", 22_050)
    (tmp_path / "speech" / "notes.txt").write_text("")
    (tmp_path / "speech" / "._0.wav").write_text("")
    write_media(tmp_path / "noise" / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 48_000))
    return tmp_path


@pytest.mark.slow
def test_own_folders_to_a_model_that_the_command_uses(folders, a):
    def run(*arguments):
        command = [sys.executable, "-m", "auricle", *arguments]
        return subprocess.run(command, cwd=folders, check=True, capture_output=True, text=True)

    (folders / "recipe.toml").write_text(RECIPE)
    (folders / "noise").rename(folders / "fans")
    run("train", "recipe.toml", "--noise", "fans", "--steps", "40", "-o", "run", "--workers", "0")
    workspace = Workspace(folders, folders={"noise": folders / "fans"})
    model = training.export(
        Recipe.read(folders / "recipe.toml"), workspace, folders / "run", folders / "m"
    )
    assert (model / GRAPH_FILE).read_bytes() == (folders / "run/model" / GRAPH_FILE).read_bytes()
    assert b"factors" not in (model / GRAPH_FILE).read_bytes()
    figures = Card.load(model, "denoising").figures
    assert figures["tuning_si_sdr_after"] > figures["tuning_si_sdr_before"]

    noisy = a[0] + np.random.default_rng(1).normal(0, a[0].std(), len(a[0]))
    write_media(folders / "noisy.wav", noisy / 2)
    run("denoise", "noisy.wav", "-o", "out", "--model", "m", "--causal")
    assert si_sdr(a[0], auricle.denoise(folders / "out/noisy.wav", strength=0).samples) > 4


@pytest.mark.parametrize("name", ["denoiser", "causal-denoiser"])
@pytest.mark.slow
def test_the_shipped_model_is_its_recipes_and_the_built_in_recipe_goes_on_from_it(name, folders, a):
    recipe, card = (
        Recipe.read(ROOT / "recipes" / f"{name}.toml"),
        Card.load(SHIPPED / name, "denoising"),
    )
    assert card.config == json.loads(json.dumps(training.run_settings(recipe)))
    assert (card.data, card.limits) == (recipe.data, recipe.limits)
    task = DenoisingTask(Recipe.read(Path(name)), Workspace(folders))
    task.start_from(SHIPPED / name / GRAPH_FILE)
    assert isinstance(task.network.layers[0].contract, ExpandedLinear)
    noisy = (a[0] + music(20)[: len(a[0])]) / 2
    with torch.no_grad():
        spectra = stft(torch.tensor(noisy)[None])
        wanted = istft(spectra * task.network(spectra.abs()), len(noisy))[0]
    np.testing.assert_allclose(
        auricle.denoise(noisy, model=SHIPPED / name).samples, wanted, atol=1e-4
    )


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("block", [pytest.param(1, marks=pytest.mark.slow), 7, 500])
def test_a_stream_of_blocks_equals_the_whole_clip(causal, block):
    torch.manual_seed(0)
    network = DenoiserNetwork(DenoiserConfig(causal, 5, 8, 2, 2, 8, 8, 4, 1, 1)).double()
    magnitudes = torch.rand(2, 90, 257).double() * torch.rand(2, 90, 1) ** 4
    magnitudes[0, 30:40] = 0
    state, parts = network.first_state(2), []
    with torch.no_grad():
        for part in torch.cat([magnitudes, -torch.ones(2, 80, 257)], 1).split(block, 1):
            gains, state = network(part, state)
            parts.append(gains)
        gains = torch.cat(parts, 1)
        late = 0 if causal else 64 + 3 + 2 * (5 + 1)
        assert (gains[:, :late] == -1).all()
        assert (gains[:, late + 90 :] == -1).all()
        torch.testing.assert_close(gains[:, late : late + 90], network(magnitudes))


@pytest.mark.slow
def test_an_example_depends_on_its_number_alone_and_has_the_snr_asked_for(folders):
    material = folder_material(folders / "speech", folders / "noise", tuning=False)
    mixing = Mixing(snr=(10, 10), no_noise=0, no_speech=0, change=0.5, narrow=0)
    forwards, backwards = (Mixtures(material, mixing, 32_000, 1, 30) for _ in range(2))
    examples = np.stack([forwards[number] for number in range(30)])
    np.testing.assert_array_equal(examples[::-1], [backwards[29 - number] for number in range(30)])
    speech, noise = examples.std(axis=2).T
    assert np.median(20 * np.log10(speech / noise)) == pytest.approx(10, abs=2)


def test_training_and_tuning_share_no_audio(folders):
    parts = [
        folder_material(folders / "speech", folders / "noise", tuning=x) for x in (False, True)
    ]
    assert [len(part.voices) for part in parts] == [5, 1]
    assert [len(part.noises[0].stored) for part in parts] == pytest.approx([40_000, 8_000], abs=512)


def test_missing_empty_and_silent_folders_are_named(folders):
    def start(recipe="denoiser", **chosen):
        DenoisingTask(Recipe.read(Path(recipe)), Workspace(folders, folders=chosen))

    with pytest.raises(OptionError, match="absent: no such folder"):
        start(noise=folders / "absent")
    (quiet := folders / "quiet").mkdir()
    with pytest.raises(OptionError, match="holds no recordings"):
        start(speech=quiet)
    write_media(quiet / "a.wav", silence(1))
    with pytest.raises(OptionError, match="all silent"):
        start(speech=quiet)
    with pytest.raises(OptionError, match="lists its own files"):
        start(ROOT / "recipes" / "denoiser.toml", speech=quiet)
    with pytest.raises(OptionError, match="nor one of causal-denoiser, denoiser"):
        start("enhancer")


@pytest.mark.slow
def test_the_perceptual_loss_ranks_damage_as_pesq_does(a):
    clean, rng = a[0][:64_000], np.random.default_rng(0)
    noises = [rng.standard_normal(len(clean), np.float32), music(4)]
    damaged = [
        clean + x * clean.std() / x.std() * level
        for x in noises
        for level in (0.01, 0.04, 0.15, 0.5)
    ]
    powers = power(stft(torch.tensor(np.stack([clean, *damaged])), root=False))
    losses = Disturbance()(3 * powers, powers[:1].expand_as(powers))
    assert losses[0] < 0.01
    assert np.corrcoef(losses[1:], [pesq(clean, x) for x in damaged])[0, 1] < -0.9


def test_muon_steps_as_pytorchs_does():
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in [(8, 20), (8, 20), (12, 5)]]
    ours, theirs = ([torch.nn.Parameter(x.clone()) for x in start] for _ in range(2))
    optimisers = (
        MuonWithAdamW(ours, [torch.nn.Parameter(torch.zeros(1))], 0.1, 0.2),
        torch.optim.Muon(theirs, 0.1, 0.2, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=0)  # Theirs is in bfloat16.
