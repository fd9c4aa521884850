"""Estimates of energy from counted memory accesses and operations. Nothing here is measured.

The unit is one operation. `access` is what reading one float32 costs in that unit.
"""

from dataclasses import dataclass
from typing import Self

from auricle.models.tables.codes import row_bytes
from auricle.models.tables.table import Table, form_of

ACCESS_COSTS = (5, 23, 100, 260)
"""The paper's, and the range of its own table of hardware."""


@dataclass(frozen=True)
class Counts:
    """A table's costs. Memory is in words of four bytes, and a row is the mean row."""

    tokens: int
    width: int
    words: float
    row_words: float
    row_operations: float
    """To look one up."""
    logit_operations: float
    """For one position's logits."""

    @classmethod
    def dense(cls, tokens: int, width: int) -> Self:
        return cls(tokens, width, tokens * width, 0, 0, 2 * tokens * width)

    @classmethod
    def of(cls, table: Table) -> Self:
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
    """The paper's model, in which each query reads the whole table."""
    words = table.words + prompt * (table.row_words + table.width)
    return access * words + prompt * table.row_operations


def look_up(table: Counts, prompt: int, access: float) -> float:
    """Only the prompt's rows are read, as in any real look-up."""
    return prompt * (access * (table.row_words or table.width) + table.row_operations)


def whole_query(
    table: Counts, output: Counts, weights: int, prompt: int, generated: int, access: float
) -> float:
    """Each pass reads the other `weights` and the `output` layer: the prompt's, and one for each
    further token. A token costs two operations a weight.
    """
    tokens = prompt + generated - 1
    passes = generated * (access * (weights + output.words) + output.logit_operations)
    return look_up(table, tokens, access) + 2 * weights * tokens + passes
