"""What is done for any recogniser, shown on toys that each have one fault."""

import json

import numpy as np
import pytest

from auricle import AuricleWarning, Pipeline, Word
from auricle.asr import registry
from auricle.asr.capabilities import Capabilities
from auricle.asr.protocol import DecodingResult, Encoded, Recogniser
from auricle.audio.activity import FRAME_SECONDS
from auricle.pipeline.resume import ResumeStore
from tests.helpers import RATE, speech, write_media

WORD_FRAMES = 8


class Steady(Recogniser):
    """Writes a word for every quarter of a second of speech, as far as its `reach` goes."""

    capabilities = Capabilities(window_seconds=12, languages=frozenset(["fi"]), language="fi")
    fingerprint, reach = "steady", np.inf

    def __init__(self, checkpoint, precision, provider):
        pass

    def encode(self, window, job):
        return Encoded(window, np.zeros(0))

    def decode(self, batch, options, job):
        # As a real model's rounding does, its figures depend on the batch.
        probability = 1 - len(batch) / 100
        return [DecodingResult(x.window, self._words(x.window, probability)) for x in batch]

    def _words(self, window, probability):
        starts = FRAME_SECONDS * WORD_FRAMES * np.flatnonzero(window.speech[::WORD_FRAMES])
        return [Word(" la", x, x + 0.25, probability) for x in starts.tolist() if x < self.reach]


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.FAMILIES, "toy", registry.Family("Toy", {}, Steady))
    (folder := tmp_path / "toy").mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "toy"}))
    return folder


def test_skipped_speech_is_decoded_again(toy, a, monkeypatch):
    whole = Pipeline(toy).transcribe(a[0], speakers="off")
    monkeypatch.setattr(Steady, "reach", 4)
    mended = Pipeline(toy).transcribe(a[0], speakers="off")
    assert len(mended.words) == pytest.approx(len(whole.words), rel=0.2)
    assert mended.words[-1].end > whole.words[-1].end - 2
    assert not mended.warnings


def test_speech_that_stays_without_words_is_named(toy, a, monkeypatch):
    monkeypatch.setattr(Steady, "reach", 0)
    with pytest.warns(AuricleWarning, match=r"s of what sounds like speech got no words, at 00:00"):
        assert not Pipeline(toy).transcribe(a[0], speakers="off").words


def test_a_run_that_stopped_inside_a_round_does_that_round_again(
    toy, tmp_path, own_cache, monkeypatch
):
    path = write_media(tmp_path / "a.wav", np.tile(speech(0, 1, 2, 3)[0], 2)[: 50 * RATE])
    monkeypatch.setattr("auricle.pipeline.pipeline.SHORTEST_SECONDS", 0)
    pipeline, put, stored = Pipeline(toy, resume=True, threads=1, batch_size=2), ResumeStore.put, []
    unbroken = pipeline.transcribe(path, speakers="off")

    def put_one(*arguments):
        if stored:
            raise KeyboardInterrupt
        stored.append(put(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(ResumeStore, "put", put_one)
        with pytest.raises(KeyboardInterrupt):
            pipeline.transcribe(path, speakers="off")
    assert pipeline.transcribe(path, speakers="off") == unbroken
