"""The small words of some languages, by what they do in a sentence."""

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


def _lists(*texts: str) -> FunctionWords:
    return FunctionWords(*(frozenset(text.split()) for text in texts))


FUNCTION_WORDS = {
    "en": _lists(
        "the a an my our your their its",
        "of to in on at for with from by about into",
        "i we he she they i'm i've i'll i'd we're we've we'll he's she's they're it's that's "
        "there's you're",
        "it you that this there what how",
        "am is are was were have has had do does did don't didn't will would can could",
        "and but or",
        "because if when while which who where although unless until",
    ),
    "de": _lists(
        "eine einen einem einer eines mein meine unser unsere im am zum zur vom beim",
        "in an auf mit von zu für bei aus über nach",
        "ich wir er du man",
        "es sie ihr das der die den dem ein was wie da",
        "bin ist sind war waren habe hab hat haben hatte kann muss will wird",
        "und aber oder sondern",
        "dass weil wenn ob obwohl während damit",
    ),
    "es": _lists(
        "el la los las un unos unas mi mis tu su sus del al",
        "de en a con por sin",
        "yo",
        "él ella nosotros ellos me te se lo le eso esto",
        "es son era fue he ha hay está estoy estaba tengo",
        "y pero o",
        "que porque si cuando aunque donde mientras",
    ),
    "fr": _lists(
        "une des du au aux mon ma mes notre votre",
        "de à dans sur par chez en",
        "je tu il ils on j'ai c'est c'était",
        "elle elles ça ce le la les un",
        "suis est sont ai a ont était étais avait vais va y",
        "et mais ou",
        "que qui parce si quand lorsque puisque où",
    ),
}
