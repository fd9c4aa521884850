"""The paper's recogniser as a task, and the corpora that it reads."""

from pathlib import Path

import numpy as np
import pytest
import torch

from auricle.errors import FormatError, OptionError
from auricle.lab import training
from auricle.lab.corpora.transcribed import read_transcribed
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Workspace
from auricle.lab.tasks.recogniser import TrainedRecogniser
from auricle.lab.tasks.recogniser.data import SpecAugment, Vocabulary, aligned_tokens, detokenize
from auricle.lab.tasks.recogniser.task import RecogniserSettings
from auricle.models.cards import Card
from auricle.nn.hybrid import PAPER, SMALL
from tests.helpers import RATE, write_media

RECIPE = """
task = "recogniser"
seed = 1
schedule = {steps = 90, batch = 1, learning_rate = 0.02, validate_every = 45}
[settings]
beam = 3
masking = {band_masks = 0, time_masks = 0, warp = 0}
[settings.size]
width = 32
layers = 1
feed_forward = 32
decoder_layers = 1
decoder_feed_forward = 32
channels = 4
dropout = 0.0
"""


def tones(text):
    """Each letter is a pitch."""
    time = np.arange(RATE // 5) / RATE
    notes = [np.sin(2 * np.pi * 400 * 2 ** "abé".index(c) * time) for c in text.split()]
    return np.concatenate([note * np.hanning(len(time)) for note in notes]).astype("f4") / 2


@pytest.mark.slow
def test_it_learns_from_a_spreadsheets_manifest_and_reads_a_new_clip(tmp_path, own_cache, capsys):
    rows, rng = [], np.random.default_rng(0)
    for number in range(30):
        text = " ".join(rng.choice(list("abé"), 2))
        write_media(tmp_path / f"{number}.wav", tones(text))
        rows.append(f"{number}.wav;{text};{'test' if number > 26 else 'train'}\r\n")
    (tmp_path / "clips.csv").write_text("\ufeffFile;Transcript;Split\r\n" + "".join(rows), "utf-8")
    (tmp_path / "recipe.toml").write_text(RECIPE)
    workspace = Workspace(tmp_path, 0, device="cpu", folders={"clips": tmp_path / "clips.csv"})
    model = training.train(Recipe.read(tmp_path / "recipe.toml"), workspace, tmp_path / "run")
    assert "WER on 3 test clips: 0.0 by joint search" in capsys.readouterr().out
    assert Card.load(model, "recogniser").classes == ["<blank>", "a", "b", "é", "▁"]
    assert TrainedRecogniser(tmp_path / "run").transcribe(tones("é a")) == "é a"


@pytest.mark.parametrize(("name", "size"), [("recogniser", SMALL), ("paper-recogniser", PAPER)])
def test_the_built_in_recipes_are_the_two_presets(name, size):
    settings = Recipe.read(Path(name)).settings_as(RecogniserSettings)
    with torch.device("meta"):
        network = settings.network(30)
    assert (network.size, len(network.constrained)) == (size, size.layers)


def test_an4_is_read_in_its_official_layout(tmp_path):
    (tmp_path / "etc").mkdir()
    for part, names in (("train", ["an1-fash-b", "an2-fash-b"]), ("test", ["cen1-mdms-b"])):
        lines = "".join(f"<s> GO  ON </s> ({name})\n" for name in names)
        (tmp_path / "etc" / f"an4_{part}.transcription").write_text(lines)
        (tmp_path / "wav" / part).mkdir(parents=True)
        for name in names:
            (tmp_path / "wav" / part / f"{name}.sph").touch()
    parts = read_transcribed(tmp_path)
    found = [[(item.label, item.speaker) for item in part] for part in parts]
    assert found == [[("GO ON", "fash")], [("GO ON", "fash")], [("GO ON", "mdms")]]
    parts.test[0].path.unlink()
    with pytest.raises(FormatError, match="no recording is named cen1-mdms-b"):
        read_transcribed(tmp_path)


def test_a_source_without_texts_is_refused(tmp_path):
    with pytest.raises(OptionError, match="not a manifest"):
        read_transcribed(tmp_path)
    (tmp_path / "a.wav").touch()
    (tmp_path / "manifest.tsv").write_text("path\ttext\na.wav\t\n")
    with pytest.raises(FormatError, match="row 2: has no text"):
        read_transcribed(tmp_path)


@pytest.mark.parametrize("pieces", [None, 20])
def test_vocabulary_comes_back(pieces):
    vocabulary = Vocabulary(["the cat sat", "the hat"] * 3, pieces)
    tokens = vocabulary.tokens("that cat").tolist()
    assert detokenize(tokens, vocabulary.units) == "that cat"
    assert (len(tokens) == 9) == (pieces is None)


def test_masking_stays_within_its_bounds():
    for seed in range(20):
        masked = SpecAugment()(np.random.default_rng(seed), np.ones((200, 80), np.float32))
        assert (masked == 0).all(axis=0).sum() <= 2 * 27
        assert (masked == 0).all(axis=1).sum() <= 5 * 10
    assert not masked.all()


def test_alignment_follows_the_text_where_the_scores_do_not():
    scores = torch.tensor([[9, 0, 0], [0, 5, 4], [9, 0, 0], [0, 9, 0.0]]).log_softmax(-1)
    assert aligned_tokens(scores, torch.tensor([2, 1])).tolist() == [0, 2, 0, 1]
