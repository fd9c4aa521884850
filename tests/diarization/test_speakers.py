"""From spans to turns, and to a speaker for each word."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle import Segment, Turn, Word
from auricle.diarization.attribution import SpeakerAttribution
from auricle.diarization.turns import covering, span_turns
from auricle.diarization.word_speakers import word_speakers
from auricle.errors import Warnings
from auricle.options import SpeakerCount
from auricle.transcript.segmenting import segments
from tests.diarization.made_up import DIARIZER, span, spoken, talk


def test_turns_bridge_short_pauses_of_one_speaker_only():
    spans = [span(start, np.ones(1), count=5) for start in (0, 1, 1.5, 2, 5)]
    found = span_turns(spans, [4, 4, 2, 4, 4])
    assert found == [Turn(0, 1.4, "4"), Turn(1.5, 1.9, "2"), Turn(2, 2.4, "4"), Turn(5, 5.4, "4")]


def test_a_segment_outside_its_speakers_turns_gets_one():
    turns = Turn(0, 2, "a"), Turn(2, 5, "b")
    found = covering(turns, [Segment(1, 3, "So,", "a"), Segment(3, 4, "well.", "a")])
    assert found == (*turns, Turn(3, 4, "a"))


@pytest.mark.parametrize(
    ("words", "ends"), [([], [2]), ([Word(" a", 0, 1)], [2]), ([Word(" a", 5, 6)], [2, 7])]
)
def test_a_span_that_may_be_a_noise_gets_a_turn_only_with_a_word(words, ends):
    voice = np.eye(3)[0]
    attribution = SpeakerAttribution(DIARIZER, SpeakerCount(), [])
    attribution.add(None, [span(0, voice), span(5, voice, clear=False)], words)
    assert [turn.end for turn in attribution.finish(Warnings())[1]] == ends


@pytest.mark.parametrize(
    ("text", "turns", "expected"),
    [
        # No first or last word slips to the neighbour.
        ("Are you there? Yes I am here.", [(0, 1.0, "a"), (1.0, 2, "b")], "aaabbbb"),
        ("Are you there? Yes I am here.", [(0, 0.5, "a"), (0.5, 2, "b")], "aaabbbb"),
        # A listener's sound does not take the talker's words, with or without overlap.
        ("So we went to the old mill.", [(0, 2, "a"), (0.5, 1, "b")], "aaaaaaa"),
        ("So we went to the old mill.", [(0, 0.5, "a"), (0.5, 1, "b"), (1, 2, "a")], "aaaaaaa"),
        # Nor does it vanish.
        ("So we went yeah to the mill.", [(0, 2, "a"), (0.7, 1.1, "b")], "aaabaaa"),
        ("We went there. Mm-hmm. It was shut.", [(0, 2, "a"), (0.7, 1.1, "b")], "aaabaaa"),
        ("So we went yeah to the mill.", [(0, 2, "a"), (1.2, 1.6, "b")], "aaaaaaa"),
        # An interruption is strong evidence.
        ("and so we " * 2 + "no that is not so", [(0, 1.5, "a"), (1.5, 3, "b")], "aaaaaabbbbb"),
        # A word outside all turns goes to the nearest.
        ("One. Two.", [(5, 6, "a"), (7, 8, "b")], "aa"),
        ("One. Two.", [(-9, -1, "a"), (-8, -7, "b"), (-6, -5, "c")], "aa"),
    ],
)
def test_the_speakers_of_a_passage(text, turns, expected):
    assert "".join(word_speakers(spoken(text), [Turn(*x) for x in turns])) == expected


def test_a_pause_lets_the_speaker_change_without_punctuation():
    words = [*spoken("and then"), *spoken("what", start=1.5)]
    assert word_speakers(words, [Turn(0, 0.5, "a"), Turn(1.5, 1.75, "b")]) == list("aab")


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
