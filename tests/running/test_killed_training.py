"""Checkpoints and exported models, when a run is killed or the disk is full."""

import shutil

import pytest
import torch

from auricle.base.ownership import publishing
from auricle.errors import ModelError
from auricle.lab.checkpoints import read_checkpoint
from auricle.models.cards import Card
from tests.helpers import RATE, lines, music, write_media
from tests.running.checks import contents, kill, moments, refusal
from tests.running.forking import Launcher

pytestmark = pytest.mark.slow

RECIPE = """
task = "tiny"
seed = 1
schedule = {steps = 3, batch = 2, learning_rate = 0.01, validate_every = 1}
settings = {copies = 0, hrf_ratio = 0, network = {width = 12, blocks = 1, reach = 1}}
"""
# Tracing a graph takes seconds. This writes the weights in its place.
QUICK_EXPORT = """
from auricle.base.files import write_text
from auricle.lab import training

def export(network, sample, path, describe):
    write_text(path, repr([x.tolist() for x in network.parameters()]))
    return 0.0

training.export_onnx = export
training.TinyTask.report = lambda *_: None
"""
TRAIN = ["train", "tiny.toml", "--workers", "0", "--threads", "1", "--device", "cpu", "-o"]


@pytest.fixture(scope="module")
def lab(environment, tmp_path_factory):
    """Runs the command in a folder with clips and a finished run, `whole`. Also gives both."""
    folder = tmp_path_factory.mktemp("training")
    (folder / "tiny.toml").write_text(RECIPE)
    for speaker in range(3):
        for label, sound in (("speech", lines()[speaker][0]), ("music", music(1, speaker))):
            (home := folder / "clips" / label / str(speaker)).mkdir(parents=True)
            write_media(home / "a.wav", sound[: RATE // 2])
    modules = ["auricle.cli.commands", "auricle.lab.training", "torch._dynamo"]
    with Launcher(modules, environment | {"OPENBLAS_NUM_THREADS": "1"}) as launcher:

        def run(*arguments, **settings):
            return launcher(folder, *arguments, before=QUICK_EXPORT, **settings)

        assert (outcome := run(*TRAIN, "whole")).status == 0, outcome.messages
        yield run, folder


@pytest.fixture(scope="module")
def unfinished(lab):
    """The folder of a run that was killed just after its first checkpoints."""
    run, folder = lab
    changes = run(*TRAIN, "again").changes
    kill(run, (changes.index("again/last.ckpt"), 9), *TRAIN, "unfinished")
    assert read_checkpoint(folder / "unfinished" / "last.ckpt")["global_step"] == 1
    return folder / "unfinished"


def assert_same_run(run, whole):
    found, wanted = (read_checkpoint(folder / "last.ckpt") for folder in (run, whole))
    torch.testing.assert_close(found["state_dict"], wanted["state_dict"])
    assert contents(run / "model") == contents(whole / "model")


def test_a_killed_run_leaves_whole_checkpoints_and_ends_as_an_unbroken_one(lab):
    run, folder = lab
    unbroken = run(*TRAIN, "counted")
    assert unbroken.other_threads < 0.02
    for number, moment in enumerate(moments(unbroken, 4)):
        kill(run, moment, *TRAIN, out := folder / f"killed{number}")
        assert {read_checkpoint(x)["global_step"] for x in out.glob("*.ckpt")} <= {1, 2, 3}
        assert run(*TRAIN, out).status == 0, moment
        assert_same_run(out, folder / "whole")


def test_no_room_for_a_checkpoint(lab, unfinished):
    run, folder = lab
    out = shutil.copytree(unfinished, folder / "full")
    before = {path: path.read_bytes() for path in out.glob("*.ckpt")}
    assert len(before) == 2
    outcome = run(*TRAIN, out, room=(out / "last.ckpt").stat().st_size // 2)
    outcome.messages[:-1] = [x for x in outcome.messages[:-1] if x[:5] not in ("step ", "Train")]
    assert ".ckpt" in refusal(outcome)
    assert {path: path.read_bytes() for path in out.iterdir() if path.is_file()} == before
    assert run(*TRAIN, out).status == 0
    assert_same_run(out, folder / "whole")


def test_a_killed_export_never_pairs_a_graph_with_another_models_card(lab):
    run, folder = lab
    export, out = ["export", "tiny.toml", "whole", "-o", "exported"], folder / "exported"

    def put_old_model():
        shutil.rmtree(out, ignore_errors=True)
        with publishing(out) as stage:
            Card("tiny", {}, {}, [], {}, [], ["old", "classes"]).save(stage)
            (stage / "model.onnx").write_text("old")
        return contents(out)

    old = put_old_model()
    changes, new = run(*export).changes, contents(out)
    finals = ("exported/model.onnx", "exported/card.json")
    numbers = [number for number, path in enumerate(changes) if path.endswith(finals)]
    assert len(numbers) >= 2
    for number in numbers:
        put_old_model()
        kill(run, (number, 0), *export)
        if contents(out) not in (old, new):
            with pytest.raises(ModelError, match=r"card\.json"):
                Card.load(out, "tiny")


def test_a_run_goes_on_with_its_own_data_only_wherever_that_lies(lab):
    run, folder = lab
    before, clips = contents(folder / "whole"), shutil.copytree(folder / "clips", folder / "moved")
    assert run(*TRAIN, "whole", "--clips", "moved").status == 0
    write_media(clips / "music" / "0" / "a.wav", music(1, 9)[: RATE // 2])
    for command, cause in [
        ([*TRAIN, "whole", "--clips", "moved"], "other clips"),
        ([*TRAIN, "whole", "--noise", "moved"], "other noise"),
        (["export", "tiny.toml", "whole", "--clips", "moved", "-o", "new"], "other clips"),
    ]:
        outcome = run(*command)
        assert (outcome.status, cause in outcome.messages[-1]) == (2, True), outcome.messages
    assert before.items() <= contents(folder / "whole").items()


@pytest.mark.parametrize("name", ["model/card.json", "model", "curves.png", "best.ckpt"])
def test_a_users_file_is_refused_before_any_training(lab, name, tmp_path):
    run, _ = lab
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    outcome = run(*TRAIN, tmp_path)
    assert (outcome.status > 0, str(tmp_path / name) in outcome.messages[0]) == (True, True)
    assert contents(tmp_path, hidden=True) == {name: b"mine"}


def as_version_1(run, out):
    for path in run.glob("*.ckpt"):
        checkpoint = {key: x for key, x in read_checkpoint(path).items() if key != "data"}
        torch.save(checkpoint | {"format_version": 1}, out / path.name)


def test_a_run_with_checkpoints_of_version_1_goes_on(lab, unfinished):
    run, folder = lab
    (out := folder / "old").mkdir()
    as_version_1(unfinished, out)
    assert run(*TRAIN, out).status == 0
    assert_same_run(out, folder / "whole")


def test_a_finished_run_of_version_1_is_held_to_its_model_and_then_to_its_data(lab):
    run, folder = lab
    out = shutil.copytree(
        folder / "whole", folder / "finished", ignore=shutil.ignore_patterns(".auricle")
    )
    as_version_1(out, out)
    other = shutil.copytree(folder / "clips", folder / "other")
    for speaker in range(3):
        write_media(other / "music" / str(speaker) / "a.wav", music(1, 9)[: RATE // 2])
    assert "finished already" in run(*TRAIN, out, "--clips", other).messages[-1]
    assert run(*TRAIN, out).status == 0
    assert "other clips" in run(*TRAIN, out, "--clips", other).messages[-1]
    assert_same_run(out, folder / "whole")
