"""Turning a text into the words that are compared, by rules that suit its language."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Literal, cast, get_args

import py3langid

from auricle.base.languages import language_code
from auricle.base.text import is_unspaced
from auricle.errors import MissingExtraError, OptionError
from auricle.evaluation.alignment import Omissible, Token

try:
    import regex
    from whisper_normalizer.english import EnglishTextNormalizer
except ModuleNotFoundError as error:
    raise MissingExtraError("evaluate", error.name) from error

Normaliser = Literal["auto", "english", "basic", "none"]
"""A choice of normaliser: by language, Whisper's English one, no case or punctuation, or none."""

# How far, in nats, the identifier's likeliest other language must lead English for a text in plain
# ASCII to lose the English rules. Nine in ten foreign sentences do, and hardly an English one.
_FOREIGN_LEAD = 15
# The lead, either way, that overrules a transcript's stated language, which is not that of its text
# if it was translated or wrongly detected. It takes a few sentences.
_CERTAIN_LEAD = 200
# The language is identified from this much of the start of a text.
_SAMPLE_CHARACTERS = 20_000
_NOT_FOREIGN = ("en", "pcm", "zxx")  # English, Nigerian Pidgin, and no language at all.
_DOTLESS_I = ("tr", "az")  # The languages in which I is the capital of a dotless i.

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
# Whatever people type for an apostrophe, and the Arabic stroke that only stretches a word.
_TYPOGRAPHY = str.maketrans(dict.fromkeys("‘’‚‛ʼʻ′´`", "'") | {"\u0640": ""})
_NOT_LATIN = regex.compile(r"((?:[\p{L}--\p{Latin}][\p{M}--\p{Latin}]*)+)", regex.V1)
_BASIC_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*|[\p{Sc}%‰]")
# What is short and in brackets is a note: [inaudible 00:12], <unk>, (laughs). Anything longer is
# speech, and so may a word or two in round brackets be.
_NOTE = regex.compile(r"\[ ?(?:[^\s\[\]]++ ?){0,5}\]|<(?:[^\s<>]++ ?){1,5}(?<! )>")
_ASIDE = regex.compile(r"\( ?((?:[^\s()]++ ?){1,2})\)")
_LONGEST_ASIDE_WORDS = 4  # After normalising, which counts characters in an unspaced script.
_BRACKETS = str.maketrans(dict.fromkeys("()[]<>", " "))
# Whisper's rules turn digits into an int, and Python refuses that for very many.
_LONG_NUMBER = regex.compile(r"\d[\d,.]{100}")


@dataclass(frozen=True)
class TextNormaliser:
    """Splits a text into the words that are compared, by the rules chosen for one recording."""

    name: Literal["english", "basic", "none"]
    language: str | None = None

    def tokens(self, text: str) -> list[Token]:
        """The text's words, with notes in brackets dropped or marked as `Omissible`."""
        if self.name == "none":
            return [*self.words(text)]
        found: list[Token] = []
        pieces = _ASIDE.split(_NOTE.sub(" ", _canonical(text)))
        for index, words in enumerate(map(self.words, pieces)):
            omissible = index % 2 and len(words) <= _LONGEST_ASIDE_WORDS
            found += map(Omissible, words) if omissible else words
        return found

    def words(self, text: str) -> list[str]:
        """All of the text's words, even those in brackets."""
        if self.name == "none":
            text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
        elif self.name == "basic":
            text = self._basic(_canonical(text))
        else:
            # Whisper's rules drop combining marks, which are letters in most other scripts.
            pieces = _NOT_LATIN.split(_canonical(text).translate(_BRACKETS))
            text = " ".join(self._basic(x) if i % 2 else _english(x) for i, x in enumerate(pieces))
        return split_words(text)

    def _basic(self, text: str) -> str:
        if self.language in _DOTLESS_I:
            text = text.replace("I", "ı")
        return " ".join(_BASIC_WORD.findall(text.replace("İ", "i").lower()))


def split_words(text: str) -> list[str]:
    """Split a text at white space. In a script without spaces, each character is a word."""
    if not text.isascii():
        text = "".join(f" {c} " if is_unspaced(c) else c for c in text)
    return text.split()


def checked_normaliser(name: str) -> Normaliser:
    """Return `name`, or raise `OptionError` if no normaliser is called so."""
    if name not in get_args(Normaliser):
        raise OptionError(f"normaliser must be auto, english, basic or none, not {name!r}")
    return cast(Normaliser, name)


def choose_normaliser(
    reference: str,
    output: str,
    normaliser: str = "auto",
    language: str | None = None,
    stated: str | None = None,
) -> TextNormaliser:
    """Choose the normaliser for a pair of texts, identifying their language if need be.

    `language` is the caller's and always counts. `stated` is what a transcript says of itself, and
    a text that is clearly in another language overrules it.
    """
    normaliser = checked_normaliser(normaliser)
    code = language_code(language) if language else None
    if normaliser == "english":
        return TextNormaliser("english", code)
    if normaliser == "none":
        return TextNormaliser("none", code)
    code = code or _identify_language(f"{reference} {output}", _known_code(stated))
    return TextNormaliser("english" if normaliser == "auto" and code == "en" else "basic", code)


def _known_code(language: str | None) -> str | None:
    """The code of a language, or None if it is missing or unknown."""
    try:
        return language_code(language) if language else None
    except OptionError:
        return None


def _identify_language(text: str, stated: str | None) -> str:
    """The text's language. In doubt it is the stated one, or else English if all is in ASCII."""
    words = TextNormaliser("basic").words(text[:_SAMPLE_CHARACTERS])
    # Letters that are spelt out and numbers say nothing of the language, and mislead.
    sample = " ".join(x for x in words if not (x.isascii() and (len(x) == 1 or x.isdigit())))
    ranked = dict(py3langid.rank(sample))
    other = next(code for code in ranked if code not in _NOT_FOREIGN)
    lead = ranked[other] - ranked["en"]
    if stated == "en":
        return other if lead > _CERTAIN_LEAD else stated
    if stated:
        return "en" if -lead > _CERTAIN_LEAD else stated
    is_ascii = all(character.isascii() for character in sample if character.isalpha())
    return "en" if (lead <= _FOREIGN_LEAD if is_ascii else lead < 0) else str(other)


def _canonical(text: str) -> str:
    """The text in NFKC, without invisible characters, and with plain apostrophes and spaces."""
    visible = _INVISIBLE.sub("", text).translate(_TYPOGRAPHY)
    return " ".join(unicodedata.normalize("NFKC", visible).split())


def _english(text: str) -> str:
    return str(_whisper_normaliser()(_LONG_NUMBER.sub(r"\g<0> ", text))) if text.strip() else ""


@cache
def _whisper_normaliser() -> EnglishTextNormalizer:
    return EnglishTextNormalizer()
