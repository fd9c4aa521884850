import re
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle import Word
from auricle.base.text import is_right_to_left, split_words
from auricle.transcript.segmenting import segments

SENTENCES = [
    ("de", "Am 24. Dezember ist das Büro zu.| Wir kommen wieder."),
    (None, "Am 24. Dezember ist das Büro zu.| Dr. Smith is in."),
    ("de", "Das ist z. B. der 3. Versuch.| Es war 1990.| Sie wohnt Hauptstr. 5 in Bonn."),
    ("en", "We bought apples, etc. and then left.| I was 24.| So was J. K. Rowling."),
    ("en", 'He said, "Go home.| It is late."| "Really?" she asked.| - Yes!'),
    ("fr", "M. Dupont habite av. Foch.| Très bien !| Et vous ?"),
    ("es", "La Dra. López vive en EE. UU. desde 1990.| ¿Qué tal?"),
    ("ru", "А. С. Пушкин жил на ул. Ленина и т. д. там.| Да."),
    ("no", "Den 24. desember kommer Dr. Hansen, f.eks. hit.| Ja."),
    ("fi", "Toimisto on kiinni 24. joulukuuta.| Kyllä."),
    ("el", "Τι κάνεις;| Ο κ. Νίκος ήρθε."),
    ("hi", "मेरा नाम डॉ. राम है।| आप कैसे हैं?"),
    ("ur", "یہ کتاب ہے۔| آپ کیسے ہیں؟"),
    ("ka", "ეს წიგნია.| ის კარგია."),
    ("km", "សួស្តី។| អរគុណ។"),
    ("zh", "你好。|价格是3.5元！|是吗?|是的"),
    ("ja", "今日は晴れです。|「はい」と言った。"),
]
WORDS = [
    "ถนน|ใน|เมือง|มี|รถ|ติด|มาก| เด็กๆ",
    "ຂ້ອຍ|ມັກ|ກິນເຂົ້າ",
    "ខ្ញុំ|ស្រឡាញ់|អ្នក។",
    "ကျွန်တော်|မြန်မာ",
    "😀今天|天气，|我们|“喜欢”|的|iPhone|手机。",
    "今日|は|コーヒー、|「紅茶」|を",
    "It| costs| $1,250.50,| - well-known| bien !| 안녕하세요 ...",
]


def timed(pieces, pace=0.3):
    return [Word(piece, n * pace, (n + 1) * pace) for n, piece in enumerate(pieces)]


@pytest.mark.parametrize(("language", "text"), SENTENCES)
def test_a_segment_is_a_sentence(language, text):
    words = timed(split_words(text.replace("|", "")))
    found = segments(words, [None] * len(words), language)
    assert [segment.text for segment in found] == re.split(r"\| ?", text)


@pytest.mark.parametrize("text", WORDS)
def test_words_are_found_in_every_script(text):
    assert split_words(text.replace("|", "")) == text.split("|")


def test_a_long_segment_is_cut_between_words_though_letters_are_timed():
    thai = ["ถนน", "ใน", "เมือง", "มี", "รถ", "ติด", "มาก"] * 20
    letters = timed("".join(thai), 0.23)
    found = segments(letters, [None] * len(letters), "th")
    assert len(found) > 2
    assert set(accumulate(len(x.text) for x in found)) <= set(accumulate(map(len, thai)))


@given(st.text(st.characters() | st.sampled_from(" .?\n今天。เมือง\ud800")))
def test_any_text_survives_words_and_segments(text):
    words = timed(split_words(text))
    found = segments(words, [None] * len(words))
    assert "".join(word.word for segment in found for word in segment.words) == text


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("iPhone זה טלפון", None, True),
        ("Microsoft Windows 11 טוב", "he", True),
        ("שלום means peace", "en", False),
        ("Okay.", "ar", False),
    ],
)
def test_direction(text, language, expected):
    assert is_right_to_left(text, language) is expected
