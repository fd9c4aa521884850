"""Outside speaker models."""

import json
import shutil

import kaldi_native_fbank as kaldi
import numpy as np
import pytest

from auricle import Pipeline, VoiceStore
from auricle.audio.levels import at_standard_level
from auricle.diarization.embedders import filterbanks, open_embedder
from auricle.errors import ModelError
from auricle.models.cards import SHIPPED
from auricle.runtime.graph import Graph, ints
from auricle.runtime.workers import Job
from tests.helpers import EXAMPLE


def outside_model(path, shape=("B", "T", 80), pooled=True):
    """In WeSpeaker's convention. It gives every voice the same vector, or nearly."""
    graph = Graph()
    x = graph.op("Abs", graph.input("feats", list(shape)))
    graph.output("embs", graph.op("ReduceMean", x, ints(1), keepdims=0) if pooled else x)
    path.write_bytes(graph.serialise())
    return path


def test_filterbanks_equal_kaldis(a):
    samples, options = (
        a[0][:32_000] + np.random.default_rng(0).normal(0, 1e-3, 32_000),
        kaldi.FbankOptions(),
    )
    options.frame_opts.dither, options.frame_opts.window_type = 0, "hamming"
    options.mel_opts.num_bins = 80
    theirs = kaldi.OnlineFbank(options)
    theirs.accept_waveform(16_000, (at_standard_level(samples) * 32768).tolist())
    expected = np.array([theirs.get_frame(n) for n in range(theirs.num_frames_ready)])
    np.testing.assert_allclose(filterbanks(samples), expected - expected.mean(axis=0), atol=5e-3)


@pytest.mark.parametrize("bands", [80, 40])
def test_an_outside_model_gets_those_filterbanks(tmp_path, a, bands):
    embedder = open_embedder(outside_model(tmp_path / "m.onnx", ("B", "T", bands)))
    expected = np.abs(filterbanks(a[0], bands)).mean(axis=0)
    np.testing.assert_allclose(
        embedder.embed(a[0], Job()), expected / np.linalg.norm(expected), atol=1e-5
    )
    assert embedder.embed(a[0][:100], Job()).shape == (bands,)


def test_it_embeds_the_spans_and_stored_voices_anew(tmp_path, pipeline, a):
    VoiceStore(tmp_path).add(pipeline.enrol("Ann", a[0]))
    other = Pipeline(speaker_model=outside_model(tmp_path / "m.onnx"))
    assert {span.vector.shape for span in other.voice_spans(EXAMPLE)} == {(80,)}
    assert {turn.speaker for turn in other.diarize(a[0], voice_store=tmp_path)} == {"Ann"}
    assert other.enrol("Ann", a[0]).model.startswith("outside ")


def test_a_model_of_another_kind_is_refused(tmp_path):
    (tmp_path / "text.onnx").write_text("hello")
    for path, message in (
        (tmp_path / "absent.onnx", "no such file"),
        (tmp_path / "text.onnx", "cannot be opened"),
        (outside_model(tmp_path / "waves.onnx", ("B", "T")), "takes one input"),
        (outside_model(tmp_path / "frames.onnx", pooled=False), "not one vector"),
    ):
        with pytest.raises(ModelError, match=message):
            open_embedder(path)


@pytest.fixture
def recalibrated(tmp_path):
    """Makes a copy of the shipped timbre network whose card has only these thresholds."""

    def make(version=2, **calibration):
        folder = shutil.copytree(SHIPPED / "timbre", tmp_path / "timbre", dirs_exist_ok=True)
        card = json.loads((folder / "card.json").read_bytes()) | {"format_version": version}
        del card["calibration"]
        card |= {"calibration": calibration} if calibration else {}
        (folder / "card.json").write_text(json.dumps(card))
        return folder

    return make


def test_the_thresholds_come_from_the_card(recalibrated):
    def speakers(folder):
        return {turn.speaker for turn in Pipeline(speaker_model=folder).diarize(EXAMPLE)}

    assert len(speakers(recalibrated(merge_threshold=-1000))) == 1
    assert len(speakers(recalibrated(version=1))) == 2  # It has none, and gets the shipped ones.


@pytest.mark.parametrize(
    "calibration",
    [{"name_margin": "high"}, {"name_margin": [1]}, {"merge_weights": [1, 2]}],
)
def test_a_damaged_threshold_is_named(recalibrated, calibration):
    with pytest.raises(ModelError, match=f"{min(calibration)} must be"):
        open_embedder(recalibrated(**calibration))
