"""Estimates of energy from counted memory accesses and operations. Nothing here is measured.

The unit is one operation. `access` is what reading one float32 costs in that unit.
"""

from dataclasses import dataclass
from typing import Self

from auricle.models.tables.codes import row_bytes
from auricle.models.tables.table import Table, form_of

ACCESS_COSTS = (5, 23, 100, 260)
"""Values of `access`: the paper's, and the range of its own table of hardware."""


@dataclass(frozen=True)
class Counts:
    """The size and the arithmetic of a table. Sizes are in words of 4 bytes; a row is the mean."""

    tokens: int
    width: int
    words: float
    """The size of the whole table."""
    row_words: float
    """The size of a compressed row; 0 for a dense table."""
    row_operations: float
    """The operations that decode one row."""
    logit_operations: float
    """The operations that give one position's logits."""

    @classmethod
    def dense(cls, tokens: int, width: int) -> Self:
        """The counts of an uncompressed (tokens, width) table in float32."""
        return cls(tokens, width, tokens * width, 0, 0, 2 * tokens * width)

    @classmethod
    def of(cls, table: Table) -> Self:
        """The counts of a compressed table, with its basis and other side data."""
        tiers = [(tier[0].count, form_of(tier)) for tier in table.tiers]
        words = sum(count * row_bytes(*form) / 4 for count, form in tiers)
        decoding = sum(count * code.operations for count, form in tiers for code in form)
        products = sum(2 * count * code.width for count, form in tiers for code in form)
        turning = 0 if table.basis is None else 2 * table.basis.size
        tokens = len(table)
        return cls(
            tokens,
            table.width,
            table.nbytes / 4,
            words / tokens,
            decoding / tokens + turning,
            decoding + products + turning,
        )


def papers(table: Counts, prompt: int, access: float) -> float:
    """The energy to embed `prompt` tokens in the paper's model, which reads the whole table."""
    words = table.words + prompt * (table.row_words + table.width)
    return access * words + prompt * table.row_operations


def look_up(table: Counts, prompt: int, access: float) -> float:
    """The energy to embed `prompt` tokens if only their rows are read, as in any real look-up."""
    return prompt * (access * (table.row_words or table.width) + table.row_operations)


def whole_query(
    table: Counts, output: Counts, weights: int, prompt: int, generated: int, access: float
) -> float:
    """The energy of a whole model for `prompt` tokens in and `generated` tokens out.

    The prompt takes one pass and each further token another. A pass reads the `output` layer and
    the other `weights`, and a token costs two operations a weight.
    """
    tokens = prompt + generated - 1
    passes = generated * (access * (weights + output.words) + output.logit_operations)
    return look_up(table, tokens, access) + 2 * weights * tokens + passes
