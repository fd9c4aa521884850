"""DER, against pyannote.metrics."""

import random
from dataclasses import astuple

import pytest
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

from auricle import Turn
from auricle.errors import OptionError
from auricle.evaluation.speakers import SpeakerErrors, error_seconds, speaker_errors


def conversation(rng, *, self_overlap=False):
    """Turns on a coarse grid, so that borders often meet, or else off any grid."""
    turns = []
    for speaker in range(rng.randint(1, 4)):
        end = 0
        for _ in range(rng.randint(1, 4)):
            if self_overlap:
                start, length = rng.uniform(0, 20), rng.uniform(0, 6)
            else:
                start, length = end + rng.randrange(40) // 8 * 0.7, rng.randrange(30) / 10
            turns.append(Turn(start, end := start + length, str(speaker)))
    rng.shuffle(turns)
    return turns


def annotation(turns):
    found = Annotation()
    for track, turn in enumerate(turns):
        found[Segment(turn.start, turn.end), track] = turn.speaker
    return found


def shares(sums):
    return [sums[x] / sums["total"] for x in ("missed detection", "false alarm", "confusion")]


@pytest.mark.parametrize("collar", [0, 0.5])
@pytest.mark.parametrize("self_overlap", [False, True])
def test_der_is_pyannotes(collar, self_overlap):
    """A speaker's overlapping turns are merged for pyannote, which would count them twice."""
    rng = random.Random(0)
    for _ in range(12):
        pairs = [[conversation(rng, self_overlap=self_overlap) for _ in "ab"] for _ in range(2)]
        metric = DiarizationErrorRate(collar=collar)
        for pair in pairs:
            sides = [annotation(x).support() if self_overlap else annotation(x) for x in pair]
            metric(*sides, uem=Timeline([Segment(0, 100)]))
        ours = speaker_errors(*zip(*pairs, strict=True), collar)
        assert astuple(ours) == pytest.approx(shares(metric.accumulated_), abs=1e-6)


def test_an_excluded_region_is_a_gap_in_pyannotes_map():
    rng, scored = random.Random(1), Timeline([Segment(0, 3), Segment(5.5, 100)])
    for _ in range(10):
        pair = conversation(rng), conversation(rng)
        sums = DiarizationErrorRate(collar=0.2)(*map(annotation, pair), uem=scored, detailed=True)
        ours = SpeakerErrors.pooled([error_seconds(*pair, 0.2, [(3, 5.5)])])
        assert astuple(ours) == pytest.approx(shares(sums), abs=1e-6)


def test_by_hand():
    reference = [Turn(0, 10, "a"), Turn(8, 18, "b")]
    errors = speaker_errors([reference], [[Turn(0, 11, "x"), Turn(11, 19, "y")]], collar=0)
    assert astuple(errors) == (2 / 20, 1 / 20, 1 / 20)
    assert speaker_errors([[Turn(1, 5, "a")]], [[Turn(1.2, 5.2, "x")]]).rate == 0
    twice, once = [Turn(0, 10, "a"), Turn(5, 15, "a")], [Turn(0, 15, "x")]
    assert speaker_errors([twice, once], [once, twice], collar=0).rate == 0


def test_sides_without_speech():
    some = [Turn(0, 12, "a")]
    assert speaker_errors([[]], [[]]).rate == speaker_errors([], []).rate == 0
    assert astuple(speaker_errors([some], [[]])) == (1, 0, 0)
    assert astuple(speaker_errors([[]], [some])) == (0, 1, 0)


def test_thirty_hours():
    true = [Turn(3 * i, 3 * i + 2, "ab"[i % 2]) for i in range(36_000)]
    found = [Turn(x.start + 0.5, x.end + 0.5, x.speaker.upper()) for x in true]
    assert astuple(speaker_errors([true], [found], collar=0)) == pytest.approx((0.25, 0.25, 0))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[]], []), "do not pair"),
        (([[]], [[]], float("nan")), "collar"),
        (([[Turn(2, 1, "a")]], [[]]), "from 2 to 1"),
    ],
)
def test_what_cannot_be_scored_is_named(arguments, message):
    with pytest.raises(OptionError, match=message):
        speaker_errors(*arguments)
