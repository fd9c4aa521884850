"""Which words of a segment are fillers, stutters and false starts.

Each rule takes only what cannot be meant. A repeat of any word but a few small ones may be grammar
("had had", "die die", "nous nous") or stress ("very, very"), and so it stays.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from auricle.base.function_words import FUNCTION_WORDS, FunctionWords
from auricle.transcript import Word

# "um" and "er" are words in German, "eh" is one in German and English, and "mm" is a unit.
_ANY_LANGUAGE = "u+h+m*|e+h+m+|ä+h+m*|e+u+h+m*"
_FILLERS = {
    "en": "u+m+|er|er+m+",
    "de": "ä+m+|ö+h+m*|umm+",
    "es": "e+h+|e+m+|e{3,}|u+m+",
    "fr": "h+e+u+|h+u+m+|u+m+",
}
# As a whole reply, or with a mark of its own, it is an answer.
_HUM = re.compile("h+m+|m{3,}")
_PARTS = re.compile(r"(\s*)([\W_]*)(.*[^\W_][\u0300-\u036f]*|)(.*)", re.DOTALL)
_BROKEN_OFF = ("-", "--", "–", "—")
_LONGEST_RESTART = 5


@dataclass(frozen=True)
class Spoken:
    """A word, with its text in parts."""

    word: Word
    space: str
    opening: str
    core: str
    closing: str

    @classmethod
    def of(cls, word: Word) -> "Spoken":
        """Part a word's letters from the space and the marks around them."""
        match = _PARTS.fullmatch(word.word)
        assert match is not None
        return cls(word, *match.groups())

    @property
    def key(self) -> str:
        """Its letters in lower case."""
        return unicodedata.normalize("NFC", self.core).lower().replace("’", "'")

    @property
    def ends_sentence(self) -> bool:
        """Whether a full stop, a question mark or an exclamation mark follows it."""
        return bool(re.search(r"[?!]|(?<!\.)\.(?!\.)", self.closing))


class Disfluencies:
    """The rules for one language. One without lists has only the commonest fillers."""

    def __init__(self, language: str | None) -> None:
        self.words = words = FUNCTION_WORDS.get(language or "", FunctionWords())
        self.small = frozenset[str]().union(*words)
        self._filler = re.compile(f"{_ANY_LANGUAGE}|{_FILLERS.get(language or '', '(?!)')}")

    def is_filler(self, said: Sequence[Spoken], index: int) -> bool:
        """Whether the word is a hesitation, and not quoted, an abbreviation or a question."""
        word, is_first = said[index], _opens_sentence(said, index)
        if re.search("[\"'“”„«»‘’()\\[\\]]", word.opening + word.closing):
            return False
        if word.core != word.core.lower() and not (is_first and word.core.istitle()):
            return False
        if word.ends_sentence and (is_first or word.opening or word.key[:2] == "eh"):
            return bool(self._filler.fullmatch(word.key)) and word.closing == "."
        if following := said[index + 1].key if index + 1 < len(said) else "":
            if word.key == "uh" and following in ("huh", "oh", "uh") and not word.closing:
                return False
            if _HUM.fullmatch(word.key):
                return not word.ends_sentence
        is_second = (
            index and said[index - 1].key == word.key == "uh" and not said[index - 1].closing
        )
        return bool(self._filler.fullmatch(word.key)) and not is_second

    def unstuttered(self, core: str) -> str:
        """A word without the tries that hyphens join to it, as in "w-w-what" and "b-but"."""
        *tries, word = core.split("-")
        whole = word.lower().replace("’", "'")
        if not tries or not all(x and whole.startswith(x.lower()) for x in tries):
            return core
        is_begun = all(len(x) < len(word) for x in tries)
        if whole in self.words.subjects or (is_begun and (len(tries) > 1 or whole in self.small)):
            return core[0] + word[1:]
        return core

    def abandoned(self, said: Sequence[Spoken], first: int) -> int:
        """How many words from `first` on are a try that the next words make again; or 0."""
        for count in range(1, min(_LONGEST_RESTART, len(said) - first - 1) + 1):
            tried, rest = said[first : first + count], said[first + count : first + 2 * count + 1]
            if tried[0].key == rest[0].key or count == 1:
                if self._is_broken_off(said, first, tried, rest):
                    return count
                if self._is_repeat(said, first, tried, rest):
                    return count
            if tried[-1].closing:
                break
        return 0

    def _is_broken_off(
        self, said: Sequence[Spoken], first: int, tried: Sequence[Spoken], rest: Sequence[Spoken]
    ) -> bool:
        """As in "th- the", "I wen- I went" and "I saw the— I met her"."""
        last, mark = tried[-1], tried[-1].closing.strip()
        again = [word.key for word in rest[: len(tried)]]
        restarts = again[:-1] == [x.key for x in tried[:-1]] and again[-1].startswith(last.key)
        if restarts and last.core.isalpha():
            if again[-1] == last.key:
                return mark == "-" or (mark in _BROKEN_OFF and last.key in self.small)
            if mark == "-":  # "Ober- oder Unterseite" is no try.
                return again[-1] not in self.words.coordinators
            # A recogniser writes a word's first consonants without a hyphen.
            after_number = first and said[first - 1].core[-1:].isdigit()
            return not (mark or after_number) and bool(re.fullmatch("th|wh|sh|sch|ch", last.core))
        is_open = last.key in self.words.determiners and self._opens_clause(said, first)
        return len(tried) > 1 and mark in _BROKEN_OFF and is_open

    def _is_repeat(
        self, said: Sequence[Spoken], first: int, tried: Sequence[Spoken], rest: Sequence[Spoken]
    ) -> bool:
        """As in "the the", "I, I think", "in the in the" and "we were, we were going"."""
        words, keys, mark = self.words, [word.key for word in tried], tried[-1].closing.strip()
        again, opens = rest[: len(tried)], self._opens_clause(said, first)
        is_plain = not any(x.opening for x in again) and not any(x.closing for x in again[:-1])
        is_same = keys == [word.key for word in again] and mark in ("", ",", "...", "…")
        # "Plan A, a good one"; and a repeat that ends its clause is there for stress.
        cased = tried[0].core != again[0].core and not _opens_sentence(said, first)
        goes_on = len(rest) > len(tried) and (not again[-1].closing or rest[-1].key == keys[0])
        if cased or not (is_plain and is_same and goes_on):
            return False
        if len(keys) == 1:
            if keys[0] in words.subjects:
                return opens or not mark
            is_opener = not mark and _opens_sentence(said, first) and keys[0] in self._openers
            return is_opener or keys[0] in words.determiners | words.coordinators
        if keys[-1] in words.determiners and self.small.issuperset(keys):
            return True
        starts = words.subjects | words.pronouns
        return opens and keys[0] in starts and (bool(mark) or self.small.issuperset(keys))

    @property
    def _openers(self) -> frozenset[str]:
        return self.words.pronouns | self.words.prepositions | self.words.subordinators

    def _opens_clause(self, said: Sequence[Spoken], index: int) -> bool:
        before = said[index - 1]
        return not index or bool(before.closing) or before.key in self.words.coordinators


def _opens_sentence(said: Sequence[Spoken], index: int) -> bool:
    return not index or said[index - 1].ends_sentence
