"""A user's names and terms: favouring them in a search, and writing them in the user's spelling."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from auricle.base.arrays import Floats
from auricle.base.text import has_letters, is_unspaced, split_words
from auricle.options import MAX_NAME
from auricle.transcript import Word

LEAST_BEAMS = 4
"""A term must be followed to its end before it can win, which greedy search cannot do."""
# The most words that a recogniser may have made of one term.
_MOST_WORDS = 8
# In capitals, a term this short may be an ordinary word in small letters: US, IT, WHO.
_LONGEST_AMBIGUOUS = 4
# So many letters in a row hardly spell a term by chance.
_SURELY_RARE_LETTERS = 9
# A longer part of a prompt is a sentence, and not a term.
_LONGEST_PHRASE = 3
_AROUND_WORD = re.compile(r"(\W*)(.*?)((?:['’]s)?\W*)", re.DOTALL)


class Match(NamedTuple):
    """How far the end of a text has got into a term."""

    spelled: bytes = b""
    """The start of a term that the text ends in, as UTF-8."""
    lent: float = 0.0
    """The bonus that it got for that start, and loses again unless it finishes the term."""
    cost: float = 0.0
    """The nats that the tokens of that start cost."""


NO_MATCH = Match()


class Strength(NamedTuple):
    """How much a term is favoured."""

    letter: float
    """The nats that each of its letters gains."""
    most: float
    """The most nats for one term."""
    share: float | None = None
    """The most as a share of what its tokens cost. A decoder that is not bound to the frames needs
    this limit under 1, or it gains by reciting the list."""


class Bias:
    """Shallow fusion: a text gets a bonus for each letter of a term that it holds.

    Terms are matched by their bytes, so it does not matter how the model cuts them into tokens.
    `spellings` has the UTF-8 bytes of each token.
    """

    def __init__(
        self, terms: Sequence[str], spellings: Sequence[bytes], strength: Strength
    ) -> None:
        self._spellings, self._strength = spellings, strength
        self._tokens = {spelling: token for token, spelling in enumerate(spellings) if spelling}
        self._terms = {form.encode() for term in terms for form in _forms(term)}
        self._rests: dict[bytes, list[bytes]] = {}
        for term in self._terms:
            for length in range(len(term) + 1):
                self._rests.setdefault(term[:length], []).append(term[length:])
        self._continuations: dict[bytes, set[int]] = {}
        self._ends_word = np.array([not _continues_word(x) for x in spellings])
        self._starts = np.zeros(len(spellings), np.float32)
        for token in self._continuing(b""):
            self._starts[token] = self._worth(spellings[token])

    def bonuses(self, match: Match, logprobs: Floats) -> Floats:
        """What each token would add to its log-probability. Those past the spellings end a text."""
        bonuses, share = (
            np.full(len(logprobs), self.at_end(match), np.float32),
            self._strength.share,
        )
        own = bonuses[: len(self._starts)]
        own[:] = np.minimum(self._starts, -share * logprobs[: len(own)]) if share else self._starts
        own -= match.lent
        if match.spelled in self._terms:
            own += match.lent * self._ends_word
        for token in self._continuing(match.spelled) if match.spelled else ():
            own[token] = self.after(match, token, float(logprobs[token])).lent - match.lent
        return bonuses

    def after(self, match: Match, token: int, logprob: float) -> Match:
        """The match once `token` has followed, with this log-probability."""
        for before in (match, NO_MATCH):
            if (spelled := before.spelled + self._spellings[token]) in self._rests:
                worth, cost, share = (
                    self._worth(spelled),
                    before.cost - logprob,
                    self._strength.share,
                )
                return Match(spelled, min(worth, share * cost) if share else worth, cost)
        return NO_MATCH

    def at_end(self, match: Match) -> float:
        """What the score changes by if the text ends here."""
        return 0.0 if match.spelled in self._terms else -match.lent

    def _worth(self, spelled: bytes) -> float:
        letters = len(spelled.lstrip().decode(errors="ignore"))
        return min(self._strength.letter * letters, self._strength.most)

    def _continuing(self, spelled: bytes) -> set[int]:
        """The tokens that go on with a term after its start `spelled`."""
        if spelled not in self._continuations:
            pieces = (rest[:n] for rest in self._rests[spelled] for n in range(1, len(rest) + 1))
            self._continuations[spelled] = {self._tokens[x] for x in pieces if x in self._tokens}
        return self._continuations[spelled]


def _continues_word(spelling: bytes) -> bool:
    first = spelling.decode(errors="ignore")[:1]
    return first.isalnum() and not is_unspaced(first)


def _forms(term: str) -> Iterator[str]:
    """The ways in which a recogniser may write a term, each with the space before it."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", term) if not unicodedata.combining(c))
    for spelling in (term, plain if plain.isascii() else term):
        apart = re.sub(r"(?<=[a-z])(?=[A-Z])|-", " ", spelling)
        for form in (spelling, spelling[0].upper() + spelling[1:], spelling.title(), apart):
            yield f" {form}"
    if is_unspaced(term[0]):
        yield term


def terms_in(prompt: str) -> list[str]:
    """The terms of a prompt: its short phrases, and the capitalised words of long ones."""
    terms: list[str] = []
    for phrase in re.split(r"[,;:!?\n]|\.(?!\w)", prompt):
        words = [word.strip('"“”()') for word in phrase.split()]
        names = [word for word in words[1:] if word != word.lower() and len(word) > 1]
        terms += [" ".join(words)] if len(words) <= _LONGEST_PHRASE else names
    return [term for term in terms if has_letters(term) and len(term) <= MAX_NAME]


class Spelling:
    """Writes words as the user does, where only case, accents, hyphens or spaces differ."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._terms = {_skeleton(term): term for term in terms}
        self._exact = set(terms)

    def applied(self, words: Sequence[Word]) -> list[Word]:
        """The words, with the longest run that spells a term replaced at each place."""
        found, index = list[Word](), 0
        while index < len(words):
            runs = (
                words[index:end] for end in range(min(index + _MOST_WORDS, len(words)), index, -1)
            )
            run, text = next(
                ((x, y) for x in runs if (y := self._term(x))), (words[index : index + 1], None)
            )
            found += _rewritten(run, text) if text else run
            index += len(run)
        return found

    def _term(self, run: Sequence[Word]) -> str | None:
        """The text of the run with its term in the user's spelling, or None if it is no term."""
        text = "".join(word.word for word in run)
        parts = _AROUND_WORD.fullmatch(text)
        assert parts is not None
        before, said, after = parts.groups()
        term = self._terms.get(_skeleton(said))
        if term is None or said in self._exact or _may_be_ordinary(said, term):
            return None
        if said[0].isupper() and term.islower():  # It opens a sentence.
            term = term[0].upper() + term[1:]
        ending = term[len(term.rstrip(".!?+#)")) :]
        return before + term + after.removeprefix(ending)


def _may_be_ordinary(said: str, term: str) -> bool:
    """Whether what the model wrote may be everyday words that only sound like the term.

    The search favoured the term's own form, so the model had good reason to write another: "will"
    for Will, "it" for IT, "a way" for Away, "si" for Sí.
    """
    if said[1:] != said[1:].lower() or len(_skeleton(term)) >= _SURELY_RARE_LETTERS:
        return False
    if said.islower():
        return term[1:] == term[1:].lower() or len(term) <= _LONGEST_AMBIGUOUS
    return " " in said or (term.isupper() and len(term) <= _LONGEST_AMBIGUOUS)


def _skeleton(text: str) -> str:
    """The text without case, accents, hyphens and spaces, and without marks at its ends."""
    plain = re.sub("[\u0300-\u036f\\s-]", "", unicodedata.normalize("NFKD", text.casefold()))
    return plain.strip(".!?+#()")


def _rewritten(run: Sequence[Word], text: str) -> list[Word]:
    """Words that spell `text` in the time of `run`: each in its own time, if there are as many."""
    pieces = split_words(text)
    if len(pieces) == len(run):
        return [replace(word, word=piece) for word, piece in zip(run, pieces, strict=True)]
    times = np.linspace(run[0].start, run[-1].end, len(pieces) + 1).round(3).tolist()
    probability = min(word.probability for word in run)
    return [Word(x, *span, probability) for x, span in zip(pieces, pairwise(times), strict=True)]
