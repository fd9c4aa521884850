"""Word error rates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from auricle.errors import MissingExtraError, OptionError
from auricle.evaluation.alignment import Edits, Token, edits, errors
from auricle.evaluation.normalisers import Normaliser, choose_normaliser

try:
    from scipy.optimize import linear_sum_assignment
except ModuleNotFoundError as error:
    raise MissingExtraError("evaluate", error.name) from error


@dataclass(frozen=True)
class WordErrors:
    """The three parts of WER, as shares of the reference's words, or of 1 if it has none."""

    substituted: float
    deleted: float
    inserted: float

    @property
    def rate(self) -> float:
        """The word error rate: the sum of the three parts."""
        return self.substituted + self.deleted + self.inserted

    @classmethod
    def pooled(cls, counts: Sequence[Edits]) -> Self:
        """The rates over the summed counts of several texts."""
        total = Edits.total(counts)
        words = max(total.reference, 1)
        return cls(total.substituted / words, total.deleted / words, total.inserted / words)


def word_errors(
    references: Sequence[str],
    hypotheses: Sequence[str],
    normaliser: Normaliser = "auto",
    *,
    language: str | None = None,
) -> WordErrors:
    """WER, pooled over pairs of texts. In a script without spaces, each character is a word.

    Without a `language`, each pair's is identified from its texts.
    """
    references, hypotheses = _texts(references), _texts(hypotheses)
    if len(references) != len(hypotheses):
        raise OptionError(
            f"{len(references)} references do not pair with {len(hypotheses)} hypotheses"
        )
    counts = []
    for true, found in zip(references, hypotheses, strict=True):
        rules = choose_normaliser(true, found, normaliser, language)
        counts.append(edits(rules.tokens(true), rules.tokens(found)))
    return WordErrors.pooled(counts)


def speaker_word_errors(
    recordings: Sequence[tuple[Sequence[str], Sequence[str]]],
    normaliser: Normaliser = "auto",
    *,
    language: str | None = None,
) -> WordErrors:
    """cpWER, from all that each true and each found speaker of each recording said."""
    counts = []
    for true, found in (map(_texts, sides) for sides in recordings):
        rules = choose_normaliser(" ".join(true), " ".join(found), normaliser, language)
        counts.append(speaker_edits([*map(rules.tokens, true)], [*map(rules.tokens, found)]))
    return WordErrors.pooled(counts)


def speaker_edits(true: Sequence[Sequence[Token]], found: Sequence[Sequence[Token]]) -> Edits:
    """The edits when the speakers are matched so that the fewest words are wrong.

    A speaker who is left over has no right word.
    """
    count = max(len(true), len(found), 1)
    true, found = ([*side, *[()] * (count - len(side))] for side in (true, found))
    _, order = linear_sum_assignment([[errors(a, b) for b in found] for a in true])
    return Edits.total(edits(a, found[index]) for a, index in zip(true, order, strict=True))


def _texts(texts: Sequence[str]) -> list[str]:
    """The texts as a list. A lone string is one text, and a dict holds them as its values."""
    if isinstance(texts, Mapping):
        return list(texts.values())
    return [texts] if isinstance(texts, str) else list(texts)
