"""Spans, clustering and labelling, on made-up voice vectors."""

from dataclasses import replace
from itertools import pairwise, product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from auricle import Turn, Word
from auricle.audio.windows import Window
from auricle.base.arrays import unit
from auricle.base.viterbi import best_path
from auricle.diarization.attribution import SpeakerAttribution
from auricle.diarization.calibration import Calibration, SegmentationCalibration, read_calibration
from auricle.diarization.clustering import cluster
from auricle.diarization.diarizer import ClusteringDiarizer
from auricle.diarization.resegmentation import resegment
from auricle.diarization.slow_head import SpeakerFrames, find_segments
from auricle.diarization.spans import Span
from auricle.diarization.turns import provisional_turns, to_turns
from auricle.diarization.ward import ward
from auricle.diarization.word_speakers import word_speakers
from auricle.errors import Warnings
from auricle.options import SpeakerCount
from auricle.transcript.segmenting import segments

CALIBRATION = read_calibration(Calibration, "timbre", None)
DIARIZER = ClusteringDiarizer(None, SimpleNamespace(calibration=CALIBRATION))


def span(start, vector, steps=None, overlap=None, count=25):
    """Steps of 80 ms, by default all like its vector."""
    steps = np.tile(vector, (count, 1)) if steps is None else steps
    times = start + 0.08 * (np.arange(len(steps))[:, None] + [0, 1])
    overlap = np.zeros(len(steps)) if overlap is None else overlap
    return Span(times, np.rint(127 * steps).astype(np.int8), overlap, 0.65, vector)


def talk(voices, count, seed=0):
    """Spans of 2 s around unrelated voices, with the truth."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(count) % voices)
    vectors = unit(rng.normal(size=(voices, 128))[truth] + 0.7 * rng.normal(size=(count, 128)))
    return [span(2.0 * i, vector) for i, vector in enumerate(vectors)], truth


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


@pytest.mark.parametrize(
    ("voices", "count"), [(1, 1), (1, 40), (2, 6), (5, 60), (2, 1200), (20, 900)]
)
def test_the_count_is_found(voices, count):
    spans, truth = talk(voices, count)
    assert same_partition(cluster(spans, SpeakerCount(), CALIBRATION), truth)


@given(st.integers(1, 30), st.integers(1, 20), st.integers(0, 5))
def test_a_stated_count_is_obeyed_where_there_are_enough_spans(count, least, spare):
    found = len(set(cluster(talk(3, count)[0], SpeakerCount(least, least + spare), CALIBRATION)))
    assert min(least, count) <= found <= least + spare


@given(st.integers(2, 40), st.integers(1, 6), st.integers(0, 99))
def test_ward_equals_scipys(count, groups, seed):
    vectors = np.random.default_rng(seed).normal(size=(count, 5))
    expected = fcluster(linkage(vectors, "ward"), groups, "maxclust")
    assert same_partition(ward(vectors, np.ones(count), groups), expected)


def test_spans_are_cut_where_the_voice_changes_and_leave_out_pauses():
    probs = np.ones(250)
    probs[50:60] = 0
    window = Window(np.zeros((250, 512)), np.arange(250) + 1000, probs, probs)
    vectors = np.eye(16)[np.repeat([0, 1, 0], [40, 15, 320])]
    vectors += np.random.default_rng(0).normal(0, 0.05, vectors.shape)
    overlap = np.arange(375) < 10
    vectors[overlap] += 0.3 * np.eye(16)[7]
    frames = SpeakerFrames(vectors, vectors, overlap)
    spans = [x.span for x in find_segments(window, frames, SegmentationCalibration(0.65, 0.6))]
    assert [span.vector.argmax() for span in spans] == [0, 1, 0]
    assert abs(spans[0].vector[7]) < 0.03  # What two voices gave is left out of it.
    assert sum(np.diff(span.times).sum() for span in spans) == pytest.approx(240 * 0.032)
    assert provisional_turns(spans, 0.4) == [
        Turn(32, 35.2, "0"),
        Turn(35.2, 36.384, "1"),
        Turn(36.384, 40, "2"),
    ]


def test_turns_bridge_short_pauses_of_one_speaker_only():
    spans = [span(start, np.ones(1), count=5) for start in (0, 1, 1.5, 5)]
    found = to_turns(spans, np.repeat([4, 4, 2, 2], 5))
    assert found == [Turn(0, 1.4, "4"), Turn(1.5, 1.9, "2"), Turn(5, 5.4, "2")]


@given(st.integers(1, 5), st.integers(0, 99))
def test_the_best_path_is_the_best_of_all(length, seed):
    rng = np.random.default_rng(seed)
    scores, costs = rng.normal(size=(length, 3)), rng.random(length - 1)

    def total(path):
        return scores[range(length), path].sum() - costs @ (np.diff(path) != 0)

    assert tuple(best_path(scores, costs)) == max(product(range(3), repeat=length), key=total)


def test_resegmenting_moves_a_border_into_a_span_and_loses_no_speaker():
    ann, bo, _ = voices = np.eye(3)
    mixed = span(2, unit(ann + bo), voices[np.repeat([0, 1], [10, 15])])
    spans = [span(0, ann), mixed, span(4, bo), span(6, bo, count=2)]
    assert resegment(spans, [0, 0, 1, 2])[0].tolist() == [0] * 35 + [1] * 40 + [2] * 2


def test_overlap_gives_a_turn_to_the_neighbour_and_each_word_still_one_speaker():
    ann, bo, cy = np.eye(3)
    both = np.arange(50) >= 30
    spans = [
        span(0, cy, count=50),
        span(9, ann, overlap=both * 1.0, count=50),
        span(13, bo, count=50),
    ]
    attribution = SpeakerAttribution(DIARIZER, SpeakerCount(3, 3), [])
    attribution.add(None, spans, [Word(" a", 12, 12.5), Word(" b", 14, 15)])
    words, turns = attribution.finish(Warnings())
    assert [word.speaker for word in words] == ["SPEAKER_00", "SPEAKER_01"]
    assert turns[1:] == [Turn(9, 13, "SPEAKER_00"), Turn(11.48, 17, "SPEAKER_01")]


@pytest.mark.parametrize(
    ("words", "ends"), [([], [2]), ([Word(" a", 0, 1)], [2]), ([Word(" a", 5, 6)], [2, 7])]
)
def test_a_span_that_may_be_a_noise_gets_a_turn_only_with_a_word(words, ends):
    voice = np.eye(3)[0]
    attribution = SpeakerAttribution(DIARIZER, SpeakerCount(), [])
    attribution.add(None, [span(0, voice), replace(span(5, voice), clear=False)], words)
    assert [turn.end for turn in attribution.finish(Warnings())[1]] == ends


def test_one_voice_in_a_second_room_is_joined_where_two_who_take_turns_are_not():
    rng, (a, b) = np.random.default_rng(0), np.eye(128)[:2]
    centres, noise = np.array([a, 0.65 * a + 0.76 * b]), rng.normal(0, 0.08, (200, 128))
    found = [
        len(
            set(
                cluster(
                    [span(2 * n, x) for n, x in enumerate(unit(centres[order] + noise))],
                    SpeakerCount(),
                    CALIBRATION,
                )
            )
        )
        for order in (np.arange(200) // 100, np.arange(200) % 2)
    ]
    assert found == [1, 2]


def spoken(text, pace=0.25):
    return [Word(f" {word}", i * pace, (i + 1) * pace) for i, word in enumerate(text.split())]


def test_a_change_of_speaker_moves_to_the_end_of_the_sentence():
    turns = [Turn(0, 0.95, "7"), Turn(0.95, 2, "3")]
    assert word_speakers(spoken("Are you there? Yes I am here."), turns) == list("7773333")


@given(st.integers(1, 12), st.integers(1, 4), st.integers(0, 9))
def test_every_word_gets_a_speaker_and_no_segment_mixes_them(count, voices, seed):
    plain = spoken("one two, three. " * 10)
    attribution = SpeakerAttribution(DIARIZER, SpeakerCount(), [])
    attribution.add(None, talk(voices, count, seed)[0], plain)
    words, turns = attribution.finish(Warnings())
    assert [replace(word, speaker=None) for word in words] == plain
    order = list(dict.fromkeys(word.speaker for word in words))
    assert order == [f"SPEAKER_{i:02d}" for i in range(len(order))]
    assert set(order) <= {turn.speaker for turn in turns}
    assert all(x.end <= y.start for x, y in pairwise(turns))
    for segment in segments(words, [word.speaker for word in words]):
        assert {word.speaker for word in segment.words} == {segment.speaker}


@pytest.mark.parametrize(("pause", "count"), [(1.2, 1), (1.8, 2)])
def test_a_long_pause_ends_a_segment_in_mid_sentence(pause, count):
    words = [Word(" and", 0, 0.3), Word(" then", 0.3 + pause, 0.6 + pause)]
    assert len(segments(words, [None, None])) == count


def test_segments_end_at_sentences_but_not_at_abbreviations():
    words = spoken("Dr. Lee came at 9 a.m. today. So did I. On " + "on " * 199)
    found = segments(words, [None] * len(words))
    assert [segment.text for segment in found[:2]] == ["Dr. Lee came at 9 a.m. today.", "So did I."]
    assert max(segment.end - segment.start for segment in found) <= 30
