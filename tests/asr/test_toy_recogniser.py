"""A recogniser that the package has never met goes through all of it, by one line of registry."""

import json
from itertools import pairwise

import numpy as np
import pytest
from starlette.testclient import TestClient
from typer.testing import CliRunner

from auricle import Pipeline, Word
from auricle.asr import registry
from auricle.asr.capabilities import Capabilities
from auricle.asr.protocol import DecodingResult, Encoded, Recogniser
from auricle.audio.activity import FRAME_SECONDS
from auricle.audio.recording import read_audio
from auricle.base.arrays import runs
from auricle.cli import app
from auricle.errors import OptionError
from auricle.formats import rttm_reader
from auricle.server.access import Access
from auricle.server.app import create_app
from auricle.server.models import ServedModels
from auricle.server.service import Limits, Service
from tests.helpers import EXAMPLE, RATE, speech

TURNS = rttm_reader.read(EXAMPLE.with_suffix(".rttm"))


class Toy(Recogniser):
    """Writes the word of its config.json for each loud stretch, in windows of 7 s."""

    capabilities = Capabilities(window_seconds=7, languages=frozenset(["fi"]), language="fi")
    fingerprint = "toy"

    def __init__(self, checkpoint, precision, provider):
        self._word = checkpoint.json("config.json")["word"]

    def encode(self, window, job):
        assert window.seconds <= 7
        return Encoded(window, window.samples().reshape(len(window), -1).std(axis=1))

    def decode(self, batch, options, job):
        return [DecodingResult(x.window, self._words(x.states)) for x in batch]

    def _words(self, levels):
        times = FRAME_SECONDS * np.array(runs(levels > 0.03))
        return [Word(f" {self._word}", start, end, 0.9) for start, end in times.tolist()]


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.FAMILIES, "toy", registry.Family("Toy", {}, Toy))
    (folder := tmp_path / "toy").mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "toy", "word": "la"}))
    return folder


def test_the_pipeline_gives_its_words_speakers_and_emotions(toy):
    transcript = Pipeline(toy).transcribe(EXAMPLE, emotion=True)
    assert (transcript.language, set(transcript.text.split())) == ("fi", {"la"})
    assert all(segment.emotion for segment in transcript.segments)
    for number, turn in enumerate(TURNS):
        inside = [x for x in transcript.words if turn.start < (x.start + x.end) / 2 < turn.end]
        assert {word.speaker for word in inside} == {f"SPEAKER_0{number % 2}"}
    assert transcript.warnings == ()


def test_its_capabilities_hold(toy):
    for keywords in ({"language": "en"}, {"task": "translate"}):
        with pytest.raises(OptionError, match="knows only Finnish"):
            Pipeline(toy).prepare(speakers="off", **keywords)


def test_live_audio_gives_each_word_once_though_it_takes_no_prefix(toy):
    samples, pipeline = speech(0, 1, 2, 3, pause=0.1)[0], Pipeline(toy)
    blocks = np.array_split(samples, len(samples) // (RATE // 2))
    words = [word for x in pipeline.live(speakers="off").follow(blocks) for word in x.words]
    assert all(first.end <= second.start < second.end for first, second in pairwise(words))
    whole = pipeline.transcribe(samples, speakers="off").words
    assert len(words) == pytest.approx(len(whole), rel=0.15)


def test_the_command(toy):
    arguments = ["transcribe", str(EXAMPLE), "--model", str(toy), "--speakers", "off"]
    done = CliRunner().invoke(app, [*arguments, "-f", "json"], catch_exceptions=False)
    found = json.loads(done.stdout)
    assert set(found["text"].split()) == {"la"}
    assert found["segments"][-1]["end"] == pytest.approx(len(read_audio(EXAMPLE)) / RATE, abs=1)


def test_the_server(toy):
    service = Service(ServedModels({"model": toy}), Limits(10**7, 60, 1, 1, 1), Access(None))
    service.loaded.set()
    client = TestClient(create_app(service), "http://127.0.0.1")
    form = {"model": "toy", "response_format": "verbose_json"}
    files = {"file": ("a.flac", EXAMPLE.read_bytes())}
    found = client.post("/v1/audio/transcriptions", data=form, files=files).json()
    assert (found["language"], set(found["text"].split())) == ("finnish", {"la"})
