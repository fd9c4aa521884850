"""The slow head's spans and turns, on made-up vectors."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle import Pipeline, Turn
from auricle.audio.windows import Window
from auricle.base.arrays import unit
from auricle.base.viterbi import best_path
from auricle.diarization.calibration import SegmentationCalibration
from auricle.diarization.resegmentation import resegment, resegmented_turns
from auricle.diarization.slow_head import SpeakerFrames, find_segments
from auricle.errors import OptionError
from auricle.evaluation.speakers import speaker_errors
from auricle.formats import rttm_reader
from auricle.models.cards import SHIPPED
from tests.diarization.made_up import span
from tests.helpers import EXAMPLE


def slow_span(start, vector, steps=None, count=25, **fields):
    """By default, all its steps are like its vector."""
    steps = np.tile(vector, (count, 1)) if steps is None else steps
    return span(start, vector, len(steps), slow_vectors=np.int8(127 * steps), **fields)


def test_spans_are_cut_where_the_voice_changes_and_leave_out_pauses_and_overlap():
    probs = np.ones(250)
    probs[50:60] = 0
    window = Window(np.zeros((250, 512)), np.arange(250) + 1000, probs, probs)
    vectors = np.eye(16)[np.repeat([0, 1, 0], [40, 15, 320])]
    vectors += np.random.default_rng(0).normal(0, 0.05, vectors.shape)
    frames = SpeakerFrames(vectors, np.arange(375) < 10)
    found = find_segments(window, frames, SegmentationCalibration(0.65, 0.6))
    borders = [(x.span.start, x.span.end) for x in found]
    np.testing.assert_allclose(borders, [(32, 35.2), (35.2, 36.384), (36.384, 40)])
    assert sum(np.diff(x.span.times).sum() for x in found) == pytest.approx(240 * 0.032)
    assert len(found[0].samples) / 16_000 == pytest.approx(3.2 - 0.32 - 0.8, abs=0.1)


@given(st.integers(1, 5), st.integers(0, 99))
def test_the_best_path_is_the_best_of_all(length, seed):
    rng = np.random.default_rng(seed)
    scores, costs = rng.normal(size=(length, 3)), rng.random(length - 1)

    def total(path):
        return scores[range(length), path].sum() - costs @ (np.diff(path) != 0)

    assert tuple(best_path(scores, costs)) == max(product(range(3), repeat=length), key=total)


def test_resegmenting_moves_a_border_into_a_span_and_loses_no_speaker():
    ann, bo, _ = voices = np.eye(3)
    mixed = slow_span(2, unit(ann + bo), voices[np.repeat([0, 1], [10, 15])])
    spans = [slow_span(0, ann), mixed, slow_span(4, bo), slow_span(6, bo, count=2)]
    assert resegment(spans, [0, 0, 1, 2])[0].tolist() == [0] * 35 + [1] * 40 + [2] * 2


def test_overlap_gives_a_turn_to_the_neighbour():
    ann, bo, cy = np.eye(3)
    spans = [
        slow_span(0, cy, count=50),
        slow_span(9, ann, count=50, overlapped=np.arange(50) >= 30),
        slow_span(13, bo, count=50),
    ]
    assert resegmented_turns(spans, [2, 0, 1])[1:] == [Turn(9, 13, "0"), Turn(11.4, 17, "1")]


@pytest.mark.parametrize(
    "keywords", [{"diarizer": "slow-head"}, {"speaker_network": SHIPPED / "speakers"}]
)
def test_it_needs_no_segmentation_model(keywords, monkeypatch):
    monkeypatch.delattr("auricle.pipeline.speaker_models.segmentation_graph")
    transcript = Pipeline("base", **keywords).transcribe(EXAMPLE, language="en")
    true = rttm_reader.read(EXAMPLE.with_suffix(".rttm"))
    assert speaker_errors([true], [transcript.turns]).rate < 0.03
    assert transcript.models["speakers"][0].endswith("speakers")


def test_a_speaker_network_and_segmentation_exclude_each_other():
    with pytest.raises(OptionError, match="cannot be segmentation"):
        Pipeline(diarizer="segmentation", speaker_network=SHIPPED / "speakers")
