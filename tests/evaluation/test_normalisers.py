import random
from unicodedata import normalize

import pytest
from whisper_normalizer.english import EnglishTextNormalizer

from auricle.evaluation.normalisers import TextNormaliser, choose_normaliser
from auricle.evaluation.words import word_errors


def test_english_is_whispers():
    pieces = (
        "Mr. Gray won't pay $21.50, twenty one dollars; um colour café it's 3rd 50% o'clock - ?"
    )
    rng, whisper = random.Random(0), EnglishTextNormalizer()
    for _ in range(100):
        text = " ".join(rng.choices(pieces.split(), k=8))
        assert TextNormaliser("english").tokens(text) == whisper(text).split()


def test_errors_are_pooled_after_normalising():
    errors = word_errors(
        ["MISTER GRAY PAID TWENTY ONE DOLLARS", "it is a red colour we like"],
        ["Mr. Gray paid $21.", "It's a blue color we"],
    )
    assert (errors.substituted, errors.deleted, errors.inserted) == (1 / 11, 1 / 11, 0)


@pytest.mark.parametrize("normaliser", ["auto", "english", "basic"])
@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("I don’t know, it’s late", "I don't know, it's late"),
        ("I donʼt know, it´s late", "I don't know, it's late"),
        ("“Well”—she said\u00a0so… ﬁne", '"Well" - she said so... fine'),
        ("in\u00adter\u200bnal \u200fnews\ufeff", "internal news"),
        (normalize("NFD", "Sie würde schön zählen"), "Sie würde schön zählen"),
        (normalize("NFD", "안녕 하세요"), "안녕 하세요"),
        ("\u202bמה שלומך?\u202c", "מה שלומך"),
        ("می\u200cخواهم", "میخواهم"),
        ("пʼять", "п'ять"),
        ("ถนน\u200bใน เมือง", "ถนนในเมือง"),
        ("İyi günler", "iyi günler"),
        ("[inaudible 00:12] we <unk> go (laughs) home", "we go home"),
        ("we go (quickly) home", "we go quickly home"),
        ("we go (as I said before) home", "we go as I said before home"),
    ],
)
def test_the_same_words_typed_otherwise_have_no_errors(typed, plain, normaliser):
    assert word_errors([typed, plain], [plain, typed], normaliser).rate == 0


@pytest.mark.parametrize("normaliser", ["auto", "basic"])
@pytest.mark.parametrize(
    ("true", "found", "rate"),
    [
        ("Sie würde schön zählen", "Sie wurde schon zahlen", 3 / 4),
        ("schon", "schön", 1),
        ("Ich komme um acht", "Ich komme acht", 1 / 4),
        ("Die Maße sind groß", "Die Masse sind groß", 1 / 4),
        ("Das kostet 5 €", "Das kostet 5 $", 1 / 4),
        ("ılık su", "ilik su", 1 / 2),
        ("Er kam (gestern) an", "Er kam (morgen) an", 1 / 4),
        ("Er kam (am späten Abend) an", "Er kam an", 3 / 6),
        ("Wenn a < b ist und c > d", "Wenn a d", 4 / 7),
    ],
)
def test_other_words_are_errors(true, found, rate, normaliser):
    assert word_errors([true], [found], normaliser).rate == pytest.approx(rate)


@pytest.mark.parametrize("normaliser", ["auto", "english", "basic", "none"])
@pytest.mark.parametrize(
    ("true", "found", "rate"),
    [
        ("मेरा नाम राम है", "मीरी नीम रोम हो", 1),
        ("мой дом", "мои дом", 1 / 2),
        ("ข้าว", "ข่าว", 1 / 4),
        ("かがみ", "かかみ", 1 / 3),
        ("今天很好", "今天不好", 1 / 4),
        (normalize("NFD", "schön") + "\u200e", "schön", 0),
    ],
)
def test_combining_marks_are_letters_to_every_normaliser(true, found, rate, normaliser):
    assert word_errors([true], [found], normaliser).rate == pytest.approx(rate)


def test_the_capital_i_follows_the_language():
    assert word_errors(["Işık ılık İzmir"], ["ışık ılık izmir"]).rate == 0
    assert word_errors(["ILIK"], ["ilik"], language="Turkish").rate == 1
    assert (
        word_errors(["Ich war in Diyarbakır"], ["ich war in Diyarbakır"], language="de").rate == 0
    )


def test_the_language_that_counts():
    translated = "We met at the station in the morning, and then we all went there together. " * 2
    translated += "Nobody would have thought that the weather should change so quickly that night."
    assert choose_normaliser("I like the café", "I like the cafe").name == "english"
    assert choose_normaliser("Hotel", "Hotel", stated="german").name == "basic"
    assert choose_normaliser("Hotel", "Hotel", stated="unknown").name == "english"
    assert choose_normaliser(translated, translated, stated="de").name == "english"
    assert choose_normaliser(translated, translated, language="de", stated="en").name == "basic"


def test_a_very_long_number_is_scored():
    assert word_errors(["1" * 5000], ["1" * 5000], "english").rate == 0
