"""Replacing words and phrases from a list."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby

from auricle.base.clock import listed
from auricle.base.text import is_unspaced
from auricle.editing.lists import Report, checked_text, log
from auricle.editing.rewriting import Change, rewritten
from auricle.errors import OptionError
from auricle.transcript import Transcript

# What a word is made of. Python's \w lacks accents that stand apart, and India's vowel signs.
_LETTER = r"[\w\u0300-\u036f\u0900-\u0963\u0970-\u0dff]"


def replace_text(
    transcript: Transcript, replacements: Mapping[str, str], *, report: Report = log
) -> Transcript:
    """Replace whole words and phrases, the longest first. What is put in is not searched again.

    An old text in lower case matches in any case, and passes on a capital at its start. One with a
    capital matches only so.
    """
    new = {_key(old): checked_text(text) for old, text in replacements.items()}
    if "" in new:
        raise OptionError("the text to replace is blank")
    whole = " ".join(_plain(transcript.text).lower().split())
    present = sorted((old for old in new if old.lower() in whole), key=len, reverse=True)
    pattern, counts = re.compile("|".join(map(_pattern, present)) or "(?!)"), Counter[str]()

    def find(text: str) -> Iterator[Change]:
        for match in pattern.finditer(text):
            found = " ".join(_plain(match[0]).split())
            if (old := found if found in new else found.lower()) in new:
                counts[old] += 1
                put = new[old]
                if found != old and found[0].isupper() and put.islower():
                    put = put[0].upper() + put[1:]
                yield Change(*match.span(), put)

    segments = transcript.segments
    runs = groupby(range(len(segments)), lambda index: segments[index].speaker)
    edited, _ = rewritten(transcript, (list(run) for _, run in runs), find)
    if new:
        unused = listed([repr(old) for old in new if old not in counts])
        report(f"replacements made: {counts.total()}" + (unused and f"; not found: {unused}"))
    return edited


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("’", "'")


def _key(old: str) -> str:
    return _plain(checked_text(old))


def _pattern(old: str) -> str:
    forms = dict.fromkeys(unicodedata.normalize(form, old) for form in ("NFC", "NFD"))
    body = "|".join(r"\s+".join(map(re.escape, x.split())).replace("'", "['’]") for x in forms)
    opens, closes = (bool(re.match(_LETTER, x)) and not is_unspaced(x) for x in (old[0], old[-1]))
    return (
        f"(?<!{_LETTER})" * opens
        + f"(?{'i' * (old == old.lower())}:{body})"
        + rf"(?!{_LETTER}|['’]t\b)" * closes
    )
