"""The spans of a recording as arrays, with what the segmenter says about neighbouring ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from auricle.base.arrays import Floats, Ints
from auricle.diarization.spans import Span

# One chunk alone gives half an opinion.
_FULL_OPINION_CHUNKS = 2


@dataclass(frozen=True)
class SpanTable:
    """Only spans of one window are paired, so it grows in step with the recording."""

    vectors: Floats
    """(spans, size)."""
    seconds: Floats
    """(spans,): each one's speech without overlap."""
    first: Ints
    """(pairs,): one span of each pair, ascending. Every pair is there in both orders."""
    second: Ints
    same: Floats
    """(pairs,): how far the chunks that hold both take them for one voice, from 0 to 1."""
    different: Floats
    """(pairs,): how far they take them for two."""
    simultaneous: Floats
    """(pairs,): the share of the first span during which the second speaks too."""

    @classmethod
    def of(cls, spans: Sequence[Span]) -> Self:
        """The table of spans that come window by window."""
        parts, offset = [], 0
        for _, group in groupby(spans, lambda span: span.window_start):
            relations = _relations(own := list(group))
            first, second = np.nonzero(relations.any(axis=0) & ~np.eye(len(own), dtype=bool))
            parts.append((first + offset, second + offset, *relations[:, first, second]))
            offset += len(own)
        vectors = np.array([span.vector for span in spans], np.float32)
        seconds = np.array([span.seconds for span in spans], np.float32)
        return cls(vectors, seconds, *map(np.concatenate, zip(*parts, strict=True)))

    def summed(self, values: Floats, rows: Ints, columns: Ints) -> Floats:
        """The pairs' `values`, summed by the first span's row and the second's column."""
        shape = rows.max() + 1, columns.max() + 1
        cells = rows[self.first] * shape[1] + columns[self.second]
        return np.asarray(np.bincount(cells, values, shape[0] * shape[1]).reshape(shape))


def _relations(spans: Sequence[Span]) -> Floats:
    """(3, spans, spans): `same`, `different` and `simultaneous`, for the spans of one window."""
    shares = np.array([span.local_speakers for span in spans])
    same, both = np.einsum("ack,bck->ab", shares, shares), np.einsum("ack,bcl->ab", shares, shares)
    starts, ends = np.array([(span.start, span.end) for span in spans]).T
    shared = np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts)
    opinions = np.array([same, both - same]) / np.maximum(both, _FULL_OPINION_CHUNKS)
    return np.array([*opinions, shared.round(3).clip(0) / (ends - starts)[:, None]], np.float32)
