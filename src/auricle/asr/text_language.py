"""Which language a text is in."""

import math
import threading
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache

from auricle.base.languages import script_of
from auricle.transcript import Word

# How many nats another language must lead by before a text is surely not in the one expected.
# Related languages and names seldom get so far, and a sentence of English nearly always does.
_CLEAR_LEAD = 30.0

_loading = threading.Lock()


@cache
def start_loading() -> None:
    """Read the model of the languages on another core, as that takes over half a second."""
    threading.Thread(target=text_logprobs, args=([], ["en"]), name="auricle-languages").start()


def text_logprobs(words: Sequence[Word], among: Collection[str]) -> dict[str, float]:
    """The text's log-likelihood in each language `among` these, less that in the likeliest."""
    import py3langid

    with _loading:  # It reads its model at the first call.
        ranked = dict(py3langid.rank("".join(word.word for word in words).lower() + " "))
    best = max(ranked[code] for code in among)
    return {code: ranked[code] - best for code in among}


def contradicts(words: Sequence[Word], language: str, among: Collection[str]) -> bool:
    """Whether the words are mostly in another script, or clearly in another language."""
    letters = [letter for word in words for letter in word.word if letter.isalpha()]
    own = sum(unicodedata.name(letter, "").startswith(script_of(language)) for letter in letters)
    if not letters:
        return False
    lead = -text_logprobs(words, among).get(language, -math.inf)
    return 2 * own < len(letters) or lead > _CLEAR_LEAD
