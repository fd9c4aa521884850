import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle import Word
from auricle.asr.vocabulary import NO_MATCH, Bias, Spelling, Strength, terms_in
from auricle.errors import FormatError, OptionError
from auricle.options import resolve
from tests.helpers import lines, word_error

SPELLINGS = [b" A", b" An", b"n", b"na", b"a", b"nna", b" B", b"o", b",", b" the", b"b"]


@given(st.lists(st.integers(0, len(SPELLINGS) - 1), max_size=12))
def test_a_text_gains_the_letters_of_its_whole_terms_however_it_is_cut(tokens):
    bias, match, total = Bias(["Anna", "Bo"], SPELLINGS, Strength(1, 9)), NO_MATCH, 0.0
    for token in tokens:
        total += bias.bonuses(match, np.zeros(len(SPELLINGS)))[token]
        match = bias.after(match, token, 0)
    text = b"".join(SPELLINGS[token] for token in tokens).decode()
    assert total + bias.at_end(match) == len("".join(re.findall(r" (Anna|Bo)\b", text)))


@given(st.lists(st.tuples(st.integers(0, len(SPELLINGS) - 1), st.floats(-9, 0)), max_size=12))
def test_with_a_share_no_text_gains_by_reciting_terms(steps):
    bias, match, total = Bias(["Anna", "Bo"], SPELLINGS, Strength(1, 9, 0.8)), NO_MATCH, 0.0
    for token, logprob in steps:
        total += bias.bonuses(match, np.full(len(SPELLINGS), logprob))[token]
        match = bias.after(match, token, logprob)
    assert -1e-4 <= total + bias.at_end(match) <= -0.8 * sum(x for _, x in steps) + 1e-4


def test_a_term_is_favoured_through_the_bytes_of_its_characters():
    spellings = [bytes([byte]) for byte in range(256)]
    bias, match, total = Bias(["鬱蒼"], spellings, Strength(1, 9)), NO_MATCH, 0.0
    for token in "の鬱蒼と".encode():
        total += bias.bonuses(match, np.zeros(256))[token]
        match = bias.after(match, token, 0)
    assert total == 2


TERMS = ["PyTorch", "Zoë", "Will", "IT", "etcd", "Jean-Luc Picard", "Kubernetes", "Away", "Yahoo!"]


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("We use Pytorch, and pi torch.", "We use PyTorch, and pi torch."),
        ("Py Torch's docs", "PyTorch's docs"),
        ('"Zoe" and kubernetes?', '"Zoë" and Kubernetes?'),
        ("Etcd or ETCD", "Etcd or Etcd"),
        ("Ask Jean Luc Picard.", "Ask Jean-Luc Picard."),
        ("It will find a way, Will.", "It will find a way, Will."),
        ("Py. Torch", "Py. Torch"),
        ("At Yahoo! we", "At Yahoo! we"),
    ],
)
def test_terms_get_the_users_spelling_and_everyday_words_stay(said, written):
    words = [Word(f" {word}", n, n + 1.0) for n, word in enumerate(said.split())]
    found = Spelling(TERMS).applied(words)
    assert "".join(word.word for word in found) == f" {written}"
    times = [time for word in found for time in (word.start, word.end)]
    assert (times, times[0], times[-1]) == (sorted(times), 0, len(words))


def test_a_prompt_gives_its_names():
    assert terms_in("Nguyen, etcd, Node.js. Today I talk with Ann about the iPhone.") == [
        *("Nguyen", "etcd", "Node.js", "Ann", "iPhone")
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "Zoë\nNew York\n",
        " Zoe\u0308 \r\n\r\nNew  York\r\nZoë",
        '"Zoë";\r"New York";\r',
        "Zoë, New York",
    ],
)
def test_the_file_is_read_as_people_save_it(tmp_path, text, encoding):
    (path := tmp_path / "terms.txt").write_bytes(text.encode(encoding))
    assert resolve({"vocabulary": path})["vocabulary"] == ("Zoë", "New York")


def test_a_bad_file_names_its_cause(tmp_path):
    with pytest.raises(FormatError, match="no such file"):
        resolve({"vocabulary": str(tmp_path / "none.txt")})
    with pytest.raises(OptionError, match=r"line 2 .* one name or term to a line"):
        resolve({"vocabulary": ["Ann", "word " * 30]})
    with pytest.raises(OptionError, match="more than 10,000 terms"):
        resolve({"vocabulary": [f"t{n}" for n in range(10_001)]})


@pytest.mark.slow
def test_terms_are_written_and_others_do_no_harm(either):
    (samples, text), rng = lines()[0], np.random.default_rng(0)
    unsaid = ["".join(rng.choice(list("aeioubklmnrst"), 7)).title() for _ in range(300)]
    found = either.transcribe(samples, vocabulary=unsaid, speakers="off").text
    assert word_error(text, found) <= 0.15
    assert not set(unsaid) & set(re.findall(r"\w+", found))
    samples, _ = lines()[1]
    assert "GaRage" in either.transcribe(samples, vocabulary=["GaRage"], speakers="off").text
