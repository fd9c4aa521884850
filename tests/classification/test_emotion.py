"""The shipped models, alone and in a transcript."""

import json
import shutil
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import auricle
from auricle import Classifier, Pipeline, Segment, Transcript, Word
from auricle.asr.parakeet.model import Parakeet
from auricle.asr.whisper.model import Whisper
from auricle.audio.windows import Window
from auricle.classification.network import EMOTION_HEADS, ClassifierNetwork, Lean, Logits
from auricle.classification.segments import SegmentEmotions
from auricle.classification.summaries import frames_between
from auricle.errors import ModelError, OptionError
from tests.helpers import lines, silence, speech

EMOTION = EMOTION_HEADS["base"]
LABELS = ["angry", "disgust", "fear", "happy", "neutral", "sad"]
HISS = np.random.default_rng(0).normal(0, 0.1, 48_000)


@pytest.fixture(scope="module", params=["base", pytest.param("parakeet", marks=pytest.mark.slow)])
def head(request):
    if request.param == "base":
        return Classifier("emotion")
    request.getfixturevalue("auto")  # It skips if the hub refuses Parakeet.
    return Classifier()


def check(found):
    logs = np.log(list(found.probabilities.values()))
    assert list(found.probabilities) == LABELS
    assert sum(found.probabilities.values()) == pytest.approx(1, abs=1e-4)
    assert found.label == LABELS[logs.argmax()]
    assert len(found.layers) == 7
    assert sum(found.layers) == pytest.approx(logs.max() - logs.mean(), abs=0.01)


def test_calm_talk_is_neutral_at_any_level_and_the_layers_sum_to_the_logit(head, a):
    found = head.classify(a[0])
    check(found)
    assert found.label == "neutral"
    quiet = head.classify(np.concatenate([silence(3), a[0] / 100]))
    assert quiet.probabilities == pytest.approx(found.probabilities, abs=0.1)


@pytest.mark.parametrize("samples", [silence(0), silence(0.01), silence(2), HISS], ids=len)
def test_without_speech_there_is_no_emotion(samples, head):
    assert head.classify(samples) is None


def test_the_tiny_model_needs_no_whisper(monkeypatch, a):
    monkeypatch.setattr(Whisper, "__init__", None)
    found = auricle.emotion(a[0], tiny=True)
    assert (list(found.probabilities), found.layers) == (LABELS, ())


@pytest.mark.slow
def test_each_segment_is_labelled_from_the_one_encoder_pass_and_nothing_else_changes(
    either, monkeypatch
):
    pipeline, talk, passes = either, speech(0, 1)[0], []
    for family in (Whisper, Parakeet):
        monkeypatch.setattr(
            family, "run", lambda *x, run=family.run, **kw: passes.append(1) or run(*x, **kw)
        )
    plain, before = pipeline.transcribe(talk, language="en"), len(passes)
    stream = pipeline.stream(talk, language="en", emotion=True)
    early, marked = list(stream), stream.transcript()
    assert len(passes) == 2 * before > 0
    for segment in [*early, *marked.segments]:
        check(segment.emotion)
    assert np.mean([segment.emotion.label == "neutral" for segment in marked.segments]) >= 0.75
    assert tuple(replace(segment, emotion=None) for segment in marked.segments) == plain.segments
    is_parakeet = "parakeet" in marked.models["words"][0]
    assert marked.models["emotion"] == (f"auricle/{'parakeet-' * is_parakeet}emotion",)
    assert Transcript.from_json(marked.to_json()) == marked
    assert '"emotion"' not in plain.to_json()


@pytest.mark.slow
def test_with_another_recogniser_the_base_encoder_runs_too(pipeline):
    options = {"language": "en", "speakers": "off", "emotion": True}
    ours, theirs = (
        x.transcribe(lines()[4][0], **options).segments[0] for x in (pipeline, Pipeline("tiny"))
    )
    assert theirs.emotion.probabilities == pytest.approx(ours.emotion.probabilities, abs=0.1)


def window(places):
    return Window(
        np.zeros((len(places), 512), np.float32), np.array(places), *np.ones((2, len(places)))
    )


def test_frames_are_found_across_a_shortened_pause():
    packed = window([*range(50), *range(500, 550)])
    assert frames_between(packed, 0.16, 0.8, 0.08, margin=0) == slice(2, 10)
    assert frames_between(packed, 16.0, 16.8, 0.08, margin=0) == slice(20, 30)
    assert frames_between(packed, 16.0, 16.8, 0.08, margin=0.32) == slice(20, 34)
    assert not range(40)[frames_between(packed, 5, 6, 0.08)]


def odds(*ratios, weight=1.0):
    """Logits for two classes, with a part for each ratio of the first one's probability."""
    return Logits(np.log([[ratio, 1.0] for ratio in ratios]), weight)


def two_classes(lean=None):
    network = ClassifierNetwork(EMOTION)
    network.card, network._lean = replace(network.card, classes=["a", "b"]), lean
    return network


def test_short_or_weak_evidence_gives_the_usual_label():
    pooled = two_classes(Lean("b", np.log(3), np.log(16), short_frames=20)).pooled
    assert pooled([odds(3, 3, weight=20)]).probabilities["a"] == 0.9
    assert pooled([odds(3, 3, weight=99)], is_segment=True).probabilities["a"] == 0.75
    found = pooled([odds(3, 3, weight=10)], is_segment=True)  # Odds of 9 / 3 / 4.
    assert (found.label, sum(found.layers)) == ("b", pytest.approx(np.log(4 / 3) / 2, abs=1e-3))


def test_only_two_models_have_a_head():
    with pytest.raises(OptionError, match="parakeet or base"):
        auricle.emotion(HISS, model="small")


def test_logits_are_pooled_by_their_weights():
    pooled = two_classes().pooled
    found = pooled([odds(16, 1, weight=3), odds(1, 1 / 16), odds(9, 9, weight=0)])
    # The layers give 16 ** (3 / 4) = 8 and 16 ** (-1 / 4) = 1 / 2, so the odds are 4 to 1.
    assert (found.label, found.probabilities) == ("a", {"a": 0.8, "b": 0.2})
    assert found.layers == pytest.approx(np.log([8, 1 / 2]) / 2, abs=1e-4)
    assert pooled([odds(9, weight=0)]) is None


def test_emotions_follow_the_words_when_segments_are_cut_anew():
    words = [Word(" x", number, number + 1) for number in range(5)]

    def cut(*edges):
        pairs = pairwise(edges)
        return [Segment(start, end, "", None, tuple(words[start:end])) for start, end in pairs]

    def first_class(segments):
        return [segment.emotion.probabilities["a"] for segment in segments]

    emotions = SegmentEmotions(two_classes())
    added = emotions.add(cut(0, 2, 5), [odds(9, weight=2), odds(1 / 4, weight=3)])
    assert first_class(added) == [0.9, 0.2]
    # The middle one has a word of each, of equal weight: odds of sqrt(9 / 4) to 1.
    assert first_class(emotions.carried_to(cut(0, 1, 3, 5))) == [0.9, 0.6, 0.2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"classes": ["a"]}, "does not name the classes"),
        ({"classes": None}, "'classes' has the wrong type"),
        ({"encoder": {}}, "not that of a head"),
        ({"encoder": {"model": "base", "hash": "0"}}, "lacks the weights"),
        ({"calibration": {"lean": {"label": "calm"}}}, "the lean in its card"),
        ({"task": "speakers"}, "a speakers model, where a head"),
        ({"task": "tiny"}, "not that of a tiny"),
    ],
)
def test_a_card_that_does_not_fit_is_refused(change, message, tmp_path):
    shutil.copytree(EMOTION, tmp_path / "m")
    card = json.loads((EMOTION / "card.json").read_bytes())
    (tmp_path / "m" / "card.json").write_text(json.dumps(card | change))
    with pytest.raises(ModelError, match=message):
        Classifier(tmp_path / "m")
