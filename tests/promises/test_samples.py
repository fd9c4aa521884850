"""A file of each stored format and version opens whole. A sample is never edited or made anew."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import auricle
from auricle import compress
from auricle.app import database
from auricle.app.library import Library
from auricle.app.transcripts import Transcripts
from auricle.base import ownership
from auricle.batch import job
from auricle.batch.config import BatchConfig
from auricle.compress import onnx_model
from auricle.diarization import voices
from auricle.diarization.calibration import Calibration, read_calibration
from auricle.errors import OptionError
from auricle.lab import checkpoints
from auricle.lab.studies import results
from auricle.models import cards
from auricle.models.tables import folder
from tests.helpers import EXAMPLE

SAMPLES = Path(__file__).with_name("samples")


def test_each_version_of_each_format_has_a_sample():
    homes = {"batch": job, "card": cards, "checkpoint": checkpoints, "compressed": folder}
    homes |= {"study": results, "transcript": auricle.transcript, "voice": voices}
    homes |= {"record": ownership, "library": database, "exported": onnx_model}
    wanted = {f"{x}-{n + 1}" for x, home in homes.items() for n in range(home.FORMAT_VERSION)}
    assert {path.name for path in SAMPLES.iterdir()} == wanted


def test_transcript_1():
    transcript = auricle.Transcript.load(SAMPLES / "transcript-1" / "transcript.json")
    assert (transcript.language, transcript.duration) == ("de", 2.5)
    assert transcript.text == "Grüß dich. 你好。"
    assert transcript.words[1] == auricle.Word(" dich.", 1.0, 1.5, 0.8, "Zoë")
    assert transcript.turns[1] == auricle.Turn(1.4, 2.1, "SPEAKER_00")
    emotion = auricle.Classification("happy", {"happy": 0.75, "neutral": 0.25}, (0.25, 0.3))
    assert [segment.emotion for segment in transcript.segments] == [emotion, None]


def test_library_1(tmp_path):
    library = Library(shutil.copytree(SAMPLES / "library-1", tmp_path / "library"))
    ((id, title, *_),), transcripts = library.recordings(), Transcripts(library.database)
    assert (title, library.settings()["language"]) == ("Grüße", "de")
    assert transcripts.load(id)[1].text == "Grüß dich. Corrected."
    transcripts.restore(id, transcripts.versions(id)[0]["id"])
    assert (
        transcripts.load(id)[1].segments
        == auricle.Transcript.load(SAMPLES / "transcript-1" / "transcript.json").segments
    )


def test_voice_1():
    (voice,) = auricle.VoiceStore(SAMPLES / "voice-1").voices()
    assert (voice.name, voice.model) == ("Zoë", "some networks")
    np.testing.assert_allclose(voice.vector, [0.6, 0, -0.8])
    assert voice.speech.tolist() == list(range(-400, 400))


def test_card_1():
    card = cards.Card.load(SAMPLES / "card-1", "tiny")
    assert (card.classes, card.figures) == (["low", "high"], {"error": 0.25, "steps": 2})
    assert auricle.classify(EXAMPLE, SAMPLES / "card-1").label == "low"


def test_card_2():
    card = cards.Card.load(SAMPLES / "card-2", "timbre")
    assert (card.figures, card.calibration["name_threshold"]) == ({"error": 0.25}, 0.5)
    assert read_calibration(Calibration, "timbre", card).new_speaker_threshold == 0.75


def test_compressed_1():
    """Its table has a tier in each code, and a removed token."""
    model = compress.load(SAMPLES / "compressed-1")
    expected = [6.204, 3.012, 2.852, -np.inf, 2.471, -3.05, 0.963, 2.395, 2.079, 2.171, 1.784]
    with torch.no_grad():
        np.testing.assert_allclose(model(torch.tensor([[0, 1]])).logits[0, 1], expected, atol=1e-3)


def test_checkpoint_1():
    reader = checkpoints.Checkpoints({"seed": 1, "schedule": {"steps": 2}, "settings": {}})
    checkpoint = reader.load_checkpoint(SAMPLES / "checkpoint-1" / "last.ckpt")
    assert checkpoint["state_dict"]["network.weight"].tolist() == [[0.75, -1.25]]
    assert checkpoint["optimizer_states"][0]["state"][0]["step"] == checkpoint["global_step"] == 2


def test_exported_1():
    model = onnx_model.OnnxModel(SAMPLES / "exported-1")
    assert model.logits([5, 9, 200], {})[-1, :3] == pytest.approx([-0.897, 0.684, -0.046], abs=0.01)
    assert model.generate("The", 3)


def test_study_1():
    path = SAMPLES / "study-1" / "results.jsonl"
    found = results.Results(path, "hrf", {"steps": 2, "widths": [4, 8]})
    assert found.by_seed("plain", "error") == {0: 0.25, 1: 0.5}


def test_study_1_goes_on(tmp_path):
    path = shutil.copytree(SAMPLES / "study-1", tmp_path / "study") / "results.jsonl"
    rows = path.read_bytes().splitlines()[1:]
    found = results.Results(path, "hrf", {"steps": 2, "widths": [4, 8]})
    with pytest.warns(auricle.AuricleWarning, match="does not record its data"):
        found.use_data({"clips": "a"})
    found.complete([("plain", 1), ("plain", 2)], lambda *_: {"error": 1}, len)
    assert found.by_seed("plain", "error") == {0: 0.25, 1: 0.5, 2: 1}
    assert path.read_bytes().splitlines()[1:-1] == rows


def test_study_2():
    found = results.Results(SAMPLES / "study-2" / "results.jsonl", "hrf", {"steps": 2})
    found.use_data({"clips": "0123456789abcdef"})
    assert found.by_seed("plain", "error") == {0: 0.25}
    with pytest.raises(OptionError, match="other clips"):
        found.use_data({"clips": "another"})


def test_checkpoint_2():
    path = SAMPLES / "checkpoint-2" / "last.ckpt"
    settings = {"seed": 1, "schedule": {"steps": 2}, "settings": {}}
    found = checkpoints.Checkpoints(settings, {"clips": "0123456789abcdef"}).load_checkpoint(path)
    assert found["state_dict"]["network.weight"].tolist() == [[0.75, -1.25]]
    with pytest.raises(OptionError, match="other noise"):
        checkpoints.Checkpoints(settings, {"noise": "some"}).load_checkpoint(path)


def test_record_1(tmp_path):
    (recording := tmp_path / "moved.wav").write_bytes(b"sound")
    found = ownership.status(SAMPLES / "record-1" / "call.txt")
    assert found.state in (ownership.State.OURS, ownership.State.READ_ONLY)
    now = ownership.Origin.of(recording, {"language": "de"})
    assert (found.origin.content, found.origin.options) == (now.content, now.options)


@pytest.mark.parametrize("sample", ["batch-1", "batch-2"])
def test_batch(tmp_path, sample):
    (output := shutil.copytree(SAMPLES / sample, tmp_path / "out")).joinpath("a.json").touch()
    models = {"model": "tiny", "precision": "float32"}
    assert job.run([], BatchConfig(output, keywords={"language": "de"}, models=models)).failed == 0
    with pytest.raises(OptionError, match="another language"):
        job.run([], BatchConfig(output, keywords={"language": "fr"}, models=models))
