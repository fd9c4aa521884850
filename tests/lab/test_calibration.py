"""`auricle calibrate`, and the fit behind it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from auricle import AuricleWarning, Pipeline, Turn
from auricle.base.arrays import unit
from auricle.cli.commands import app
from auricle.diarization.clustering import cluster
from auricle.diarization.embedders import open_embedder
from auricle.diarization.spans import Span
from auricle.errors import OptionError
from auricle.lab.calibration import LabelledSpans, fit_weights, seconds_by_speaker
from auricle.lab.conversations import Style, Voice, simulate
from auricle.lab.corpora.librispeech import load_voices
from auricle.lab.corpora.material import Material
from auricle.models.cards import GRAPH_FILE, SHIPPED, Card
from auricle.options import SpeakerCount
from tests.helpers import speech, write_media

TIMBRE = SHIPPED / "timbre"


def calibrate(*arguments):
    done = CliRunner().invoke(app, ["calibrate", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout.removeprefix("merge_weights = "))


def span(start, vector=None):
    """Two steps of a second each."""
    times = start + np.array([[0.0, 1], [1, 2]])
    return Span(times, np.zeros(2, bool), vector)


@pytest.fixture(scope="module")
def talk(corpora, tmp_path_factory):
    """A folder with one simulated conversation of two people."""
    folder = tmp_path_factory.mktemp("talk")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AURICLE_CACHE", str(tmp_path_factory.mktemp("cache")))
        voices = [Voice(*x) for x in load_voices(corpora / "read", ["0", "1"]).items()]
    made = simulate(np.random.default_rng(0), voices, 22, Style(), Material({}, [], []))
    write_media(folder / "a.wav", made.samples)
    rows = (
        f"SPEAKER a 1 {x.start:.3f} {x.end - x.start:.3f} <NA> <NA> {x.speaker} <NA> <NA>\n"
        for x in made.turns
    )
    (folder / "a.rttm").write_text("".join(rows))
    return folder


def test_the_reference_is_shared_out_over_the_spans():
    turns = [Turn(0, 3, "bo"), Turn(3, 6, "al"), Turn(5, 6, "bo")]
    assert seconds_by_speaker([span(0), span(2), span(4)], turns).tolist() == [
        [0, 2],
        [1, 1],
        [2, 1],
    ]


def test_fitting_separates_voices_that_the_shipped_weights_merge():
    rng = np.random.default_rng(0)

    def recording(speakers):
        """An embedder for which all voices are nearly alike."""
        voices = unit(1 + 0.25 * rng.standard_normal((speakers, 32)))
        owners = np.arange(30) % speakers
        vectors = unit(voices[owners] + 0.01 * rng.standard_normal((30, 32)))
        spans = [span(2 * number, vector) for number, vector in enumerate(vectors)]
        return LabelledSpans(spans, 2 * np.eye(speakers)[owners])

    shipped = open_embedder().calibration
    weights = fit_weights([recording(n) for n in (1, 2, 3, 4) * 3], shipped.merge_weights)
    unseen, anyone = [recording(n).spans for n in (1, 2, 3)], SpeakerCount.parse("auto")
    before, after = (
        [len(set(cluster(spans, anyone, calibration))) for spans in unseen]
        for calibration in (shipped, replace(shipped, merge_weights=weights))
    )
    assert (before, after) == ([1, 1, 1], [1, 2, 3])


@pytest.mark.slow
def test_the_calibrated_folder_is_a_speaker_model(talk, tmp_path):
    weights, shipped = calibrate(talk, "-o", tmp_path), Card.load(TIMBRE, "timbre")
    assert weights != shipped.calibration["merge_weights"]
    calibration = shipped.calibration | {"merge_weights": weights}
    assert Card.load(tmp_path, "timbre") == replace(shipped, calibration=calibration)
    assert (tmp_path / GRAPH_FILE).read_bytes() == (TIMBRE / GRAPH_FILE).read_bytes()
    assert open_embedder(tmp_path).calibration.merge_weights == tuple(weights)
    turns = Pipeline(speaker_model=tmp_path).diarize(speech(0, 1, 2, 3)[0])
    assert {turn.speaker for turn in turns} == {"SPEAKER_00", "SPEAKER_01"}


@pytest.mark.slow
def test_the_weights_for_an_onnx_file_are_only_printed(talk, tmp_path):
    with pytest.warns(AuricleWarning, match="no card to hold the weights"):
        weights = calibrate(talk, "--speaker-model", TIMBRE / GRAPH_FILE, "-o", tmp_path / "out")
    assert (len(weights), list(tmp_path.iterdir())) == (9, [])


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ([], "in", "give -o"),
        ([], "in -o out", "in: no such folder"),
        (["in/a.rttm"], "in -o out", "holds no WAV files"),
        (["in/a.wav"], "in -o out", r"true turns in a\.rttm"),
        (["in/a.wav", "in/a.rttm"], "in -o out", r"true turns in a\.rttm"),
        (["out/card.json"], "in -o out", r"card\.json is not on record"),
    ],
)
def test_a_fault_is_named_before_any_work(files, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("\n")
    with pytest.raises(OptionError, match=message):
        calibrate(*arguments.split())


def test_recordings_without_speech_are_refused():
    with pytest.raises(OptionError, match="too little speech"):
        fit_weights([], [0.0] * 9)
