"""Word error rates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from auricle.errors import MissingExtraError
from auricle.text import is_unspaced

try:
    import jiwer
    from scipy.optimize import linear_sum_assignment
    from whisper_normalizer.basic import BasicTextNormalizer
    from whisper_normalizer.english import EnglishTextNormalizer
except ModuleNotFoundError as error:
    raise MissingExtraError("evaluate", error.name) from error

Normaliser = Literal["english", "basic", "none"]
"""Whisper's for English, Whisper's for any language, or none."""


@dataclass(frozen=True)
class WordErrors:
    """Each as a share of the reference's words."""

    substituted: float
    deleted: float
    inserted: float

    @property
    def rate(self) -> float:
        return self.substituted + self.deleted + self.inserted


def word_errors(
    references: Sequence[str], hypotheses: Sequence[str], normaliser: Normaliser = "english"
) -> WordErrors:
    """Pooled over pairs of texts. In a script without spaces, each character is a word."""
    plain = _normaliser(normaliser)
    counts = jiwer.process_words(list(map(plain, references)), list(map(plain, hypotheses)))
    words = max(counts.hits + counts.substitutions + counts.deletions, 1)
    return WordErrors(
        counts.substitutions / words, counts.deletions / words, counts.insertions / words
    )


def speaker_word_errors(
    recordings: Sequence[tuple[Sequence[str], Sequence[str]]], normaliser: Normaliser = "english"
) -> WordErrors:
    """cpWER, from all that each true and each found speaker of each recording said.

    The speakers are matched so that the fewest words are wrong; one who is left over has no right
    word.
    """
    plain, references, hypotheses = _normaliser(normaliser), [], []
    for sides in recordings:
        count = max(*map(len, sides), 1)
        true, found = ([*map(plain, side)] + [""] * (count - len(side)) for side in sides)
        _, order = linear_sum_assignment([[_edits(a, b) for b in found] for a in true])
        references += true
        hypotheses += [found[index] for index in order]
    return word_errors(references, hypotheses, "none")


def _edits(reference: str, hypothesis: str) -> int:
    counts = jiwer.process_words(reference, hypothesis)
    return counts.substitutions + counts.deletions + counts.insertions


def _normaliser(name: Normaliser) -> Callable[[str], str]:
    tidy = {"english": EnglishTextNormalizer, "basic": BasicTextNormalizer, "none": lambda: str}[
        name
    ]()
    return lambda text: " ".join(
        "".join(f" {c} " if is_unspaced(c) else c for c in tidy(text)).split()
    )
