"""WER against jiwer, cpWER against meeteval, and choices against trying every one."""

import random
from dataclasses import astuple
from itertools import product

import jiwer
import pytest
from meeteval.wer import combine_error_rates, cp_word_error_rate

from auricle.errors import OptionError
from auricle.evaluation import alignment
from auricle.evaluation.alignment import Alternatives, Omissible, Unscored, edits
from auricle.evaluation.words import speaker_word_errors, word_errors


def text(rng, most=8, least=0):
    return " ".join(rng.choices("abcd", k=rng.randint(least, most)))


def test_wer_and_its_parts_are_jiwers():
    rng = random.Random(0)
    for _ in range(200):
        true, found = ([text(rng) for _ in range(2)] for _ in "ab")
        theirs = jiwer.process_words(true, found)
        words = max(len(" ".join(true).split()), 1)
        parts = [x / words for x in (theirs.substitutions, theirs.deletions, theirs.insertions)]
        ours = word_errors(true, found, "none")
        assert (*astuple(ours), ours.rate) == pytest.approx((*parts, theirs.wer))


def test_cpwer_is_meetevals():
    rng = random.Random(0)
    for _ in range(60):
        recordings = [
            [[text(rng, least=least) for _ in range(rng.randint(1, 4))] for least in (1, 0)]
            for _ in range(2)
        ]
        theirs = combine_error_rates(*(cp_word_error_rate(*sides) for sides in recordings))
        assert speaker_word_errors(recordings, "none").rate == pytest.approx(theirs.error_rate)


def test_the_best_of_all_readings_counts():
    rng = random.Random(0)
    for _ in range(150):
        slots = [[text(rng, 2) for _ in range(rng.randint(1, 3))] for _ in range(3)]
        tokens = [Alternatives(tuple(tuple(x.split()) for x in slot)) for slot in slots]
        found = text(rng, 6)
        tried = [jiwer.process_words(" ".join(x), found) for x in product(*slots)]
        least = min(x.substitutions + x.deletions + x.insertions for x in tried)
        assert edits(tokens, found.split()).errors == least


def test_a_long_text_in_pieces_scores_as_it_does_whole(monkeypatch):
    rng, true, found = random.Random(0), [], []
    for word in map(str, rng.choices(range(50), k=900)):
        kinds = [word, Omissible(word, True), Alternatives(((), (word, "x"))), Unscored()]
        true += rng.choices(kinds, [90, 5, 4, 1])
        found += rng.choices([[word], [], ["x"], [word, "x"]], [80, 8, 6, 6])[0]
    whole = edits(true, found)
    monkeypatch.setattr(alignment, "_LONGEST_WHOLE", 0)
    assert edits(true, found) == whole


def test_a_lone_string_is_one_text():
    assert word_errors("red car", "red cat").rate == 1 / 2
    assert speaker_word_errors([({"ann": "red car"}, "red cat")]).rate == 1 / 2


def test_what_cannot_be_scored_is_named():
    with pytest.raises(OptionError, match="2 references do not pair with 1"):
        word_errors(["a", "b"], ["a"])
    with pytest.raises(OptionError, match="normaliser must be"):
        word_errors(["a"], ["a"], "german")
    with pytest.raises(OptionError, match="unknown language"):
        word_errors(["a"], ["a"], language="jp")
