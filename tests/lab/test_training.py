import json

import numpy as np
import pytest
import torch

from auricle import Pipeline
from auricle.asr.registry import open_recogniser
from auricle.base.arrays import unit
from auricle.diarization import slow_head
from auricle.diarization.embedders import open_embedder, timbre_features
from auricle.errors import ModelError, OptionError
from auricle.lab import training
from auricle.lab.export import export_onnx, load_exported
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Workspace
from auricle.lab.tasks.memory_bank import MemoryBank
from auricle.lab.tasks.speakers.discriminant import Discriminant
from auricle.lab.tasks.speakers.network import SpeakerNetwork, SpeakerNetworkConfig
from auricle.lab.tasks.speakers.task import SpeakerSettings, SpeakerTask
from auricle.lab.tasks.timbre.data import TimbreSettings
from auricle.lab.tasks.timbre.network import TimbreNetwork
from auricle.models.cards import GRAPH_FILE, SHIPPED, Card
from auricle.runtime.workers import Job
from tests.helpers import ROOT, speech

RECIPE = """
task = "speakers"
seed = 3
limits = ["Only a test."]
schedule = {steps = 14, batch = 2, learning_rate = 0.01, validate_every = 6}
[settings]
encoder = "tiny"
tuning_windows = 4
network = {features = 768, stem = 32, width = 32, layers = 2, voice = 16, linear = 4}
windows = {uses = 4, short = 0, voices = [2], style = {turn_seconds = [2, 4], interjection = 0.2}}
[settings.sources]
speech = "speech.tsv"
noise = "noise.tsv"
rooms = "rooms.tsv"
tuning_speakers = "tuning.txt"
"""
TIMBRE = """
task = "timbre"
seed = 3
schedule = {steps = 400, batch = 2, learning_rate = 0.01, validate_every = 400}
[settings]
network = {channels = [4, 4, 4], width = 8, pooled = 16, voice = 4}
style = {room = 0.1, noise = 0.1, codec = 0.1}
seconds = [0.8]
speeds = [1.0]
tuning_pairs = 6
"""


@pytest.fixture(scope="module")
def setup(corpora, tmp_path_factory):
    (corpora / "recipe.toml").write_text(RECIPE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AURICLE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield Recipe.read(corpora / "recipe.toml"), Workspace(corpora, workers=0, device="cpu")


@pytest.fixture(scope="module")
def model(setup, tmp_path_factory):
    return training.train(*setup, tmp_path_factory.mktemp("run"))


def final_state(run):
    checkpoint = torch.load(run / "last.ckpt", weights_only=True)
    assert checkpoint["global_step"] == 14
    return checkpoint["state_dict"]


@pytest.mark.slow
def test_a_run_ends_in_a_model_that_the_runtime_uses(model):
    card = Card.load(model, "speakers")
    assert card.figures["steps"] in (6, 12, 14)
    assert card.figures["export_relative_error"] < 1e-3
    assert card.encoder["hash"] == open_recogniser("tiny").encoder.weights_hash
    assert card.limits == ["Only a test."]
    assert str(ROOT).encode() not in (model / GRAPH_FILE).read_bytes()
    samples = np.concatenate([speech(0, 2)[0][::-1], speech(1)[0][::-1]])  # The training voices.
    turns = Pipeline("tiny", speaker_network=model).diarize(samples, speakers=2)
    assert (turns[0].speaker, turns[-1].speaker) == ("SPEAKER_00", "SPEAKER_01")


@pytest.mark.slow
def test_a_resumed_run_equals_an_unbroken_one(setup, model, tmp_path, monkeypatch):
    step = SpeakerTask.training_step

    def failing(self, batch):
        if self.global_step == 8:
            raise MemoryError
        return step(self, batch)

    with monkeypatch.context() as patch:
        patch.setattr(SpeakerTask, "training_step", failing)
        with pytest.raises(MemoryError):
            training.train(*setup, tmp_path)
    unfinished = training.export(*setup, tmp_path, tmp_path / "early")
    assert Card.load(unfinished, "speakers").figures["steps"] == 6
    training.train(*setup, tmp_path)
    torch.testing.assert_close(final_state(tmp_path), final_state(model.parent))


@pytest.mark.slow
def test_a_run_of_another_recipe_is_not_resumed(setup, model, corpora):
    (corpora / "other.toml").write_text(RECIPE.replace("seed = 3", "seed = 4"))
    with pytest.raises(ModelError, match="made with another recipe"):
        training.train(Recipe.read(corpora / "other.toml"), setup[1], model.parent)


@pytest.mark.slow
def test_a_start_from_weights_that_do_not_fit_is_refused(setup, tmp_path):
    with pytest.raises(ModelError, match="does not fit the recipe's network"):
        training.train(*setup, tmp_path, SHIPPED / "speakers")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps = 14", "steps = 0", "schedule.steps"),
        ("uses = 4", "usse = 4", "windows.usse"),
        ('task = "speakers"', 'task = "song"', "unknown task song"),
        ("seed = 3", "seed = ", "not valid TOML"),
    ],
)
def test_a_bad_recipe_names_the_setting(old, new, message, setup, corpora, tmp_path):
    (corpora / "bad.toml").write_text(RECIPE.replace(old, new))
    with pytest.raises(OptionError, match=message):
        training.train(Recipe.read(corpora / "bad.toml"), setup[1], tmp_path)


@pytest.mark.slow
def test_the_shipped_network_is_its_recipes_and_can_be_trained_on(b):
    recipe, shipped = Recipe.read(ROOT / "recipes" / "speakers.toml"), slow_head.SpeakerNetwork()
    assert shipped.card.config == json.loads(json.dumps(training.run_settings(recipe)))
    assert (shipped.card.data, shipped.card.limits) == (recipe.data, recipe.limits)
    network = SpeakerNetwork(recipe.settings_as(SpeakerSettings).network).eval()
    load_exported(network, shipped.folder / GRAPH_FILE)
    early = open_recogniser("base").encoder.run(b[0], Job()).early
    with torch.no_grad():
        slow, _, activity = network(torch.tensor(early)[None])
    for ours, theirs in zip((slow, activity.sigmoid().amin(2)), shipped(early, Job()), strict=True):
        np.testing.assert_allclose(ours[0], theirs, atol=2e-3)


@pytest.mark.slow
def test_a_timbre_network_is_trained_and_used(setup, corpora, tmp_path):
    (corpora / "timbre.toml").write_text(TIMBRE + RECIPE[RECIPE.index("[settings.sources]") :])
    model = training.train(Recipe.read(corpora / "timbre.toml"), setup[1], tmp_path)
    # The training voices, as the runtime gives them: without pauses.
    pipeline = Pipeline(speaker_model=model)
    host, again, guest = (
        pipeline.enrol("x", speech(*n)[0][::-1]).vector[-4:] for n in ((0, 0), (2, 4), (1, 3))
    )
    host, again, guest = unit(np.array([host, again, guest]))
    assert host @ again > host @ guest + 0.5


def test_the_shipped_timbre_network_is_its_recipes_and_can_be_trained_on(b):
    recipe, card = (
        Recipe.read(ROOT / "recipes" / "timbre.toml"),
        Card.load(SHIPPED / "timbre", "timbre"),
    )
    assert card.config == json.loads(json.dumps(training.run_settings(recipe)))
    assert (card.data, card.limits) == (recipe.data, recipe.limits)
    network = TimbreNetwork(recipe.settings_as(TimbreSettings).network).eval()
    load_exported(network, SHIPPED / "timbre" / GRAPH_FILE)
    vector = network(torch.tensor(timbre_features(b[0]))[None]).detach().numpy()
    np.testing.assert_allclose(unit(vector[0]), open_embedder().embed(b[0], Job()), atol=1e-4)


@pytest.mark.slow
def test_an_export_that_differs_is_not_written(tmp_path):
    network = SpeakerNetwork(SpeakerNetworkConfig(8, 8, 8, 1, 8, 8, 2))  # Not rounded to int8.
    with pytest.raises(ModelError, match="differs from the network"):
        export_onnx(network, {"input": torch.randn(2, 20, 8)}, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_the_discriminant_finds_fishers_direction():
    rng, classes = np.random.default_rng(0), np.arange(4000) % 2
    mixing, shift = rng.normal(size=(3, 3)) + 2 * np.eye(3), np.array([3.0, 0, 0])
    vectors = rng.normal(size=(4000, 3)) @ mixing + np.outer(classes, shift) + 5
    discriminant = Discriminant(5, 3)
    for part in np.split(np.arange(4000), 4):
        discriminant.add(vectors[part], classes[part])
    mean, projection = discriminant.solve(1)
    fisher = np.linalg.solve(mixing.T @ mixing, shift)
    assert abs(unit(projection[:, 0]) @ unit(fisher)) > 0.995
    assert (((vectors - mean) @ projection) ** 2).mean() == pytest.approx(1)


def test_a_window_is_never_scored_against_its_own_memory():
    memory, axes, one = MemoryBank(2, 3, half_life=10), torch.eye(3), torch.tensor([1])
    memory.update(axes[[2]], one, torch.tensor([7]), step=0)
    assert not memory.centres_without(one, torch.tensor([7])).any()
    memory.update(axes[[1]], one, torch.tensor([8]), step=0)
    memory.update(axes[[0]], one, torch.tensor([7]), step=10)
    torch.testing.assert_close(memory.centres_without(one, torch.tensor([7])), axes[[1]])
    torch.testing.assert_close(memory.centres[1], torch.tensor([2.0, 1, 0]) / 5**0.5)
