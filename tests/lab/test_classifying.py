import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from auricle import Classifier
from auricle.audio.recording import read_audio
from auricle.cli.commands import app
from auricle.errors import OptionError
from auricle.lab import training
from auricle.lab.checkpoints import read_checkpoint
from auricle.lab.corpora.clips import load_clips
from auricle.lab.corpora.material import Material
from auricle.lab.recipe import BUILT_IN, Recipe
from auricle.lab.tasks.base import Workspace
from auricle.lab.tasks.classifier import Predictions, best_sharpness
from auricle.lab.tasks.head.batches import HeadBatches, Talk
from auricle.lab.tasks.head.data import PACKED, TALK, Examples
from auricle.lab.tasks.head.summaries import AS_RECORDED, Summariser
from auricle.lab.tasks.tiny.task import TinyTask
from auricle.models.cards import GRAPH_FILE, SHIPPED, Card
from tests.helpers import ROOT, compiled, run_c


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


@pytest.mark.slow
def test_own_folders_to_a_tiny_model_and_to_c(clips, tmp_path):
    recipe, run_folder = tmp_path / "tiny.toml", tmp_path / "run"
    text = BUILT_IN["tiny"].read_text()
    recipe.write_text(
        text.replace("= 100", "= 20") + "network = {width = 60, blocks = 2, reach = 1}"
    )
    done = run("train", recipe, "--clips", clips, "-o", run_folder, "--steps", 40, "--workers", 0)
    assert "true \\ predicted  $peech  música" in done.stderr
    for picture in ("confusion.png", "curves.png"):
        assert (run_folder / picture).read_bytes().startswith(b"\x89PNG")
    model = run_folder / "model"
    assert Card.load(model, "tiny").figures["test_ua"] == 100
    assert b"factors" not in (model / GRAPH_FILE).read_bytes()

    paths = sorted(clips.glob("*/3/0.wav"))
    found = list(
        map(json.loads, run("classify", *paths, "--model", model, "--json").stdout.splitlines())
    )
    assert [line["label"] for line in found] == ["$peech", "música"]
    run("export", "--c", model, "-o", tmp_path / "c")
    samples = np.rint(read_audio(paths[0]) * 32768).astype(np.int16)
    in_c = run_c(compiled(tmp_path / "c" / "model.c"), samples)
    assert in_c == pytest.approx(found[0]["probabilities"], abs=1e-3)

    other = tmp_path / "other.csv"
    other.write_text(
        "path,label,speaker\n"
        + "".join(f"{x},{x.stem},{x.parent.name}\n" for x in clips.glob("*/*/*"))
    )
    with pytest.raises(OptionError, match="begun on other classes"):
        run("train", recipe, "--clips", other, "-o", run_folder, "--steps", 40)


@pytest.mark.slow
def test_a_table_to_a_head_that_starts_from_the_shipped_one(clips, tmp_path):
    rows = [
        f"{x};{x.parent.parent.name};{x.parent.name}\r\n" for x in sorted(clips.glob("*/*/0.wav"))
    ]
    (tmp_path / "clips.csv").write_text("File;Label;Speaker\r\n" + "".join(rows), "utf-8-sig")
    options = ["--steps", 40, "--start-from", "emotion", "--workers", 0]
    run("train", "head", "--clips", tmp_path / "clips.csv", "-o", tmp_path / "run", *options)
    classifier = Classifier(tmp_path / "run" / "model")
    found = [classifier.classify(path) for path in sorted(clips.glob("*/0/1.wav"))]
    assert [answer.label for answer in found] == classifier.classes == ["$peech", "música"]
    assert len(found[0].layers) == 7


def test_the_lab_answers_as_the_runtime_does(clips):
    task = TinyTask(Recipe.read(Path("tiny")), Workspace(clips, folders={"clips": clips}))
    runtime = Classifier("tiny-emotion")
    task.classes()[:] = runtime.classes
    task.start_from(SHIPPED / "tiny-emotion" / GRAPH_FILE)
    items = [replace(task.parts.train[0], path=ROOT / "examples/interview.flac", label="sad")]
    with torch.no_grad():
        ours = task.eval().predictions("test", items).logits[0]
    theirs = torch.tensor(list(runtime.classify(items[0].path).probabilities.values())).log()
    assert np.corrcoef(ours, theirs)[0, 1] > 0.999


@pytest.mark.slow
def test_a_clip_is_found_again_in_a_packed_window(corpora):
    clips = load_clips(sorted(corpora.glob("read/*/*/[01]/7/*.flac"))[1:5])
    summariser = Summariser("tiny", Material({}, [], []), 2, speech_only=True)
    alone, packed = summariser.alone(clips), summariser.packed(clips, AS_RECORDED)
    ours, theirs = (x.summaries[:, 0].astype(float) for x in (alone, packed))
    nearest = np.linalg.norm(theirs[:, None] - ours, axis=2).argmin(1)
    assert sorted(packed.numbers) == [0, 1, 2, 3]
    assert nearest.tolist() == packed.numbers.tolist()


def test_moved_examples_keep_how_they_differ_from_their_speakers_calm():
    # Speakers lie at 0 and 10, class 1 adds 1, and the talk is at 100.
    values = np.array([0, 1, 10, 11, 100], np.float16).reshape(-1, 1, 1)
    examples = Examples(
        values, np.array([0, 1, 0, 1, TALK]), np.array([0, 0, 1, 1, TALK]), np.full(5, PACKED)
    )
    talk = Talk("calm", Path(), Path(), share=0.25, moved=0.5)
    summaries, labels = HeadBatches(examples, talk, 0, 1).__getitems__(list(range(40)))
    bases = (summaries.flatten() - labels).tolist()
    assert (set(bases[:30]), set(bases[30:])) == ({100}, {0, 10})
    assert (set(labels[:20].tolist()), set(labels[20:30].tolist())) == ({0, 1}, {0})


def test_calibration_undoes_overconfidence_and_never_gives_certainty():
    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(5000, 4, generator=generator)
    labels = torch.multinomial(logits.softmax(1), 1, generator=generator)[:, 0]
    assert best_sharpness([Predictions(4 * logits, labels)]) == pytest.approx(0.25, rel=0.05)
    easy = Predictions(torch.eye(2).repeat(5, 1), torch.arange(2).repeat(5))
    assert 0.9 < torch.sigmoid(torch.tensor(best_sharpness([easy]))) < 0.97


def test_missing_clips_name_the_option(tmp_path):
    with pytest.raises(OptionError, match="--clips"):
        training.train(Recipe.read(Path("tiny")), Workspace(tmp_path), tmp_path / "run")


@pytest.mark.parametrize("name", ["emotion", "parakeet-emotion", "tiny-emotion"])
def test_the_shipped_models_are_their_recipes(name):
    recipe = Recipe.read(ROOT / "recipes" / f"{name}.toml")
    card = Card.load(SHIPPED / name, recipe.task)
    assert card.config == json.loads(json.dumps(training.run_settings(recipe)))
    assert (card.data, card.limits) == (recipe.data, recipe.limits)
    for said in ("acted speech", "not what a person feels", "EU AI Act"):
        assert said in " ".join(card.limits)


@pytest.mark.slow
def test_an_interrupted_run_ends_as_an_unbroken_one(clips, tmp_path, monkeypatch):
    recipe = Recipe.read(Path("tiny"))
    recipe = replace(recipe, schedule=replace(recipe.schedule, steps=6, batch=4, validate_every=2))
    workspace, step = (
        Workspace(tmp_path, workers=0, folders={"clips": clips}),
        TinyTask.training_step,
    )
    monkeypatch.setattr(training, "export_onnx", lambda *_: 0.0)

    def failing(task, batch):
        if task.global_step == 3:
            raise OSError("stopped")
        return step(task, batch)

    with monkeypatch.context() as patch:
        patch.setattr(TinyTask, "training_step", failing)
        with pytest.raises(OSError, match="stopped"):
            training.train(recipe, workspace, tmp_path / "broken")
    for name in ("broken", "whole", "whole"):
        training.train(recipe, workspace, tmp_path / name)
    broken, whole = (read_checkpoint(tmp_path / x / "last.ckpt") for x in ("broken", "whole"))
    torch.testing.assert_close(broken["state_dict"], whole["state_dict"])
    assert broken["callbacks"] == whole["callbacks"]
    assert [row["step"] for row in whole["callbacks"]["keeper"]["history"]] == [2, 4, 6]
