"""Facts about written text: its scripts, its direction, and where its words and sentences end.

Word breaks and sentence ends come from ICU, which has dictionaries for the scripts without spaces.
yasbd adds each language's abbreviations and ordinal numbers, which ICU largely lacks.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from yasbd import BoundaryDetector

# Thai, Lao, Tibetan, Burmese, Khmer, kana, Han, and their punctuation.
_UNSPACED = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
    "\U00020000-\U0003ffff]"
)
_CLAUSE_END = re.compile("([,;:，、；：،—…?!]|\\.\\.)[\"'”’»)\\]」』]*$")
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_RIGHT_TO_LEFT_LANGUAGES = ("ar", "fa", "he", "ps", "sd", "ur", "yi")
# How many characters on each side of a full stop decide whether it ends a sentence.
_CONTEXT = 40


class Break(IntEnum):
    """What ends between two pieces of text. Each kind includes those before it."""

    NONE = 0
    WORD = 1
    CLAUSE = 2
    SENTENCE = 3


def is_numbered(name: str) -> bool:
    """Whether a speaker's name is only a number, as a stranger's is."""
    return bool(re.fullmatch(r"SPEAKER[_ ][0-9]+", name))


def is_unspaced(character: str) -> bool:
    """Whether the character belongs to a script that puts no spaces between words."""
    return bool(_UNSPACED.match(character))


def has_letters(text: str) -> bool:
    """Whether the text holds a letter or a digit, in any script."""
    return any(character.isalnum() for character in text)


def split_words(text: str) -> list[str]:
    """Split a text into words that join to it, each with its punctuation and leading space."""
    return [text[start:end] for start, end in pairwise([*word_starts(text), len(text)])]


def word_starts(text: str) -> list[int]:
    """The index at which each word of `split_words` begins."""
    if not text:
        return []
    cuts = {match.start() for match in re.finditer(r"(?<=\S)\s", text)}
    if _UNSPACED.search(text):
        cuts |= _dictionary_breaks(text)
    starts, lettered = [0], False
    for start, end in pairwise([0, *sorted(cuts), len(text)]):
        piece = text[start:end]
        # French sets some closing marks off with a space. Other lone marks join the next word.
        closing = not has_letters(piece) and piece.lstrip().startswith(tuple("?!:;»%"))
        if lettered and not closing:
            starts.append(start)
            lettered = False
        lettered = lettered or has_letters(piece)
    return starts if lettered else starts[:-1] or [0]


def _dictionary_breaks(text: str) -> set[int]:
    """The indices at which two words meet without a space, and a line may end."""
    from icu4py.breakers import LineBreaker, WordBreaker

    text = encodable(text)
    return {
        index
        for index in _ends(WordBreaker(text, "")) & _ends(LineBreaker(text, "@lb=strict"))
        if index < len(text)
        and not text[index - 1].isspace()
        and _UNSPACED.search(text, index - 1, index + 1)
    }


def breaks_after(pieces: Sequence[str], language: str | None = None) -> list[Break]:
    """What ends after each piece of a text. A piece is a word with the space before it, or less."""
    text = "".join(pieces)
    words = {*word_starts(text), len(text)}
    # Letters are counted, so that it does not matter which side has a quotation mark or a space.
    sentences = set(accumulate(map(_letter_count, _unicode_sentences(text, language))))
    found = []
    ends, letters = accumulate(map(len, pieces)), accumulate(map(_letter_count, pieces))
    for piece, end, count in zip(pieces, ends, letters, strict=True):
        if end not in words and not piece[-1:].isspace():
            found.append(Break.NONE)
        elif count in sentences and _ends_sentence(text, end, language):
            found.append(Break.SENTENCE)
        else:
            # Scripts without spaces between words put them between clauses.
            spaced = is_unspaced(piece[-1:]) and text[end : end + 1].isspace()
            found.append(Break.CLAUSE if spaced or _CLAUSE_END.search(piece) else Break.WORD)
    return found


def _unicode_sentences(text: str, language: str | None) -> Iterable[str]:
    from icu4py.breakers import SentenceBreaker

    # ICU lets a dash continue a sentence, but in a transcript one opens the next person's.
    text = re.sub("[-–—]", " ", one_line(encodable(text)))
    # Greek alone has rules of its own in ICU: its question mark is a semicolon.
    return SentenceBreaker(text, "el" if language == "el" else "")


def _ends_sentence(text: str, index: int, language: str | None) -> bool:
    """Whether an end that ICU proposes is one, and not that of "Dr." or of the German "24."."""
    before, after = text[max(index - _CONTEXT, 0) : index].rstrip(), text[index : index + _CONTEXT]
    if not after.strip() or not (before.endswith(".") or after.lstrip()[0].islower()):
        return True
    if language == "ka":  # yasbd waits for a capital, which Georgian sentences lack.
        return True
    if language in (None, "en") and before.endswith(" I."):  # In speech, it is rarely an initial.
        return True
    # For a language without rules, English has the usual titles and German the ordinal numbers.
    detector = _sentence_detector(language, "de" if before[-2:-1].isdigit() else "en")
    return bool({len(before), len(before) + 1} & set(detector.detect(f"{before} {after.lstrip()}")))


@lru_cache(maxsize=32)
def _sentence_detector(language: str | None, fallback: str) -> "BoundaryDetector":
    from yasbd import BoundaryDetector, get_supported_langs

    known = language != "auto" and language in get_supported_langs()
    return BoundaryDetector(language if known else fallback, preserve_quote_and_paren=False)


def _ends(parts: Iterable[str]) -> set[int]:
    """The index at which each part ends, in characters. ICU's own offsets count UTF-16 units."""
    return set(accumulate(map(len, parts)))


def _letter_count(text: str) -> int:
    return sum(map(str.isalnum, text))


def encodable(text: str) -> str:
    """The text with "?" for each lone surrogate, which ICU and XML refuse."""
    return text.encode(errors="replace").decode()


def is_right_to_left(text: str, language: str | None = None) -> bool:
    """Whether a text is to be laid out from the right.

    It is if half of its words are in such a script, or if any is and so is the `language`.
    """
    if text.isascii():
        return False
    words = [found for word in text.split() if (found := first_direction(word))]
    count = words.count("rtl")
    return count > 0 and (2 * count >= len(words) or language in _RIGHT_TO_LEFT_LANGUAGES)


def first_direction(text: str) -> str | None:
    """The direction of the first letter, "ltr" or "rtl", which a player takes for the line's."""
    for character in text:
        if (kind := unicodedata.bidirectional(character)) in ("L", "R", "AL"):
            return "ltr" if kind == "L" else "rtl"
    return None


def without_direction_marks(text: str) -> str:
    """The text without Unicode's invisible marks, embeddings and isolates of direction."""
    return _DIRECTION_MARKS.sub("", text)


def joined(texts: list[str]) -> str:
    """Join texts with a space, except where their script uses none."""
    parts: list[str] = []
    for text in filter(None, texts):
        if parts and not (is_unspaced(parts[-1][-1]) and is_unspaced(text[0])):
            parts.append(" ")
        parts.append(text)
    return "".join(parts)


def one_line(text: str) -> str:
    """Turn tabs, line breaks and other control characters into spaces."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]+", " ", text)
