"""The small words of some languages, by what they do in a sentence."""

import json
from pathlib import Path
from typing import NamedTuple


class FunctionWords(NamedTuple):
    """One language's lists, in lower case. A word that is also another kind of word is left out."""

    determiners: frozenset[str] = frozenset()
    """Articles and possessives, which always have more of their phrase after them."""
    prepositions: frozenset[str] = frozenset()
    subjects: frozenset[str] = frozenset()
    """Pronouns that are never an object."""
    pronouns: frozenset[str] = frozenset()
    """The others that can open a sentence."""
    auxiliaries: frozenset[str] = frozenset()
    coordinators: frozenset[str] = frozenset()
    subordinators: frozenset[str] = frozenset()


# The page's subtitles read the same file.
_LISTS = json.loads(Path(__file__).with_suffix(".json").read_bytes())
FUNCTION_WORDS = {
    language: FunctionWords(**{kind: frozenset(words.split()) for kind, words in lists.items()})
    for language, lists in _LISTS.items()
}
