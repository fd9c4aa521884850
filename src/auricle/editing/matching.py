"""Finding names in a text, whatever their case, accents, possessive or line breaks."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

from auricle.base.text import is_unspaced

# Unicode does not take these for a letter with an accent.
_STROKED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
# In kana these make another sound, and are no accents.
_VOICING = "\u3099\u309a"
_HYPHEN = re.compile(r"[-‐‑]\s*")
# A shorter name with an s is too often another word, unless it has a capital.
_SHORTEST_WITH_S = 4


class Token(NamedTuple):
    """A run of letters or of digits, or one character of a script whose words run together."""

    start: int
    end: int
    keys: tuple[str, str]
    """Its letters without case and accents: with ü as u, and with ü as ue."""


class Match(NamedTuple):
    """Where a name stands in a text."""

    start: int
    end: int
    name: str


def tokens(text: str) -> list[Token]:
    """The tokens of a text, in order."""
    found, start = [], 0
    for kind, run in groupby(_kinds(text)):
        end = start + sum(1 for _ in run)
        if kind is not None and (keys := _keys(text[start:end]))[0]:
            found.append(Token(start, end, keys))
        start = end
    return found


def _kinds(text: str) -> Iterator[object]:
    """For each character, a value that is the same within a token, and None outside of any."""
    kind: object = None
    for index, character in enumerate(text):
        category = unicodedata.category(character)
        if category[0] in "LN" and character != "ʼ":
            # Korean has spaces, but joins its particles to a name.
            alone = is_unspaced(character) or "가" <= character <= "힣"
            kind = index if alone else category[0]
        elif category[0] != "M" and category != "Cf":
            kind = None
        yield kind


@lru_cache(maxsize=2**16)
def _keys(token: str) -> tuple[str, str]:
    def bare(text: str) -> str:
        return "".join(
            x
            for x in unicodedata.normalize("NFKD", text)
            if x in _VOICING or not (unicodedata.combining(x) or unicodedata.category(x) == "Cf")
        ).translate(_STROKED)

    lower = unicodedata.normalize("NFKC", token).casefold()
    return bare(lower), bare(lower.translate(_SPELLED_OUT))


class NameFinder:
    """Finds whole names. A text may join a name's words, but parts one only at a hyphen."""

    def __init__(self, names: Iterable[str]) -> None:
        # For each name's letters: the name, and after how many letters its words end.
        self._names = defaultdict[str, list[tuple[str, set[int]]]](list)
        for name in names:
            for keys in zip(*(token.keys for token in tokens(name)), strict=True):
                self._names["".join(keys)].append((name, set(accumulate(map(len, keys)))))
        self._beginnings = {key[:n] for key in self._names for n in range(1, len(key) + 1)}

    def matches(self, text: str) -> Iterator[Match]:
        """The longest name at each place, in order. A possessive's s is not part of it."""
        parts, done = tokens(text), 0
        for index, token in enumerate(parts):
            if token.start >= done:
                found = (x for form in (0, 1) for x in self._starting(text, parts, index, form))
                if match := max(found, key=lambda x: x.end, default=None):
                    done = match.end
                    yield match

    def _starting(
        self, text: str, parts: Sequence[Token], first: int, form: int
    ) -> Iterator[Match]:
        start, key, breaks = parts[first].start, "", set[int]()
        for index in range(first, len(parts)):
            token = parts[index]
            between = text[parts[index - 1].end : token.start]
            if key and between and not _HYPHEN.fullmatch(between):
                breaks.add(len(key))
            key += token.keys[form]
            readings = [(key, token.end)]
            may_own = len(key) > _SHORTEST_WITH_S or (len(key) > 3 and text[start].isupper())
            if may_own and text[token.end - 1] in "sS" and len(token.keys[form]) > 1:
                readings.append((key[:-1], token.end - 1))
            for letters, end in readings:
                for name, own in self._names.get(letters, ()):
                    if breaks <= own:
                        yield Match(start, end, name)
            if key not in self._beginnings:
                return
