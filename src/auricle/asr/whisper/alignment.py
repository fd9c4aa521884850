"""Token times from the cross-attention that was kept while decoding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auricle.asr.whisper.config import FRAME_SECONDS
from auricle.base.arrays import Floats, Ints

# The frames of the median filter, as in OpenAI's own word timing.
_MEDIAN_WIDTH = 7


@dataclass(frozen=True)
class Alignment:
    """Where the tokens of a text lie in its window."""

    starts: Floats
    """When each token starts, and lastly when the text ends, in seconds of the window."""
    peaks: Floats
    """The moment that the decoder looked at most for each token. Unlike the starts, which always
    fill the window, these leave a gap where it skipped speech."""


def align(attention: Sequence[Floats], seconds: float) -> Alignment:
    """Align a window of `seconds` with its tokens.

    `attention` has (heads, frames) weights for each token and for the end of the text.
    """
    frames = max(round(seconds / FRAME_SECONDS), 1)
    weights = np.stack([token[:, :frames] for token in attention])
    weights /= weights.sum(axis=2, keepdims=True) + 1e-12
    raw = weights.mean(axis=1)
    # Some frames draw every token's attention; standardising over tokens takes that out.
    match = ((weights - weights.mean(axis=0)) / (weights.std(axis=0) + 1e-12)).mean(axis=1)
    padded = np.pad(match, ((0, 0), (_MEDIAN_WIDTH // 2,) * 2), "edge")
    around = np.lib.stride_tricks.sliding_window_view(padded, _MEDIAN_WIDTH, axis=1)
    borders = monotonic_borders(np.sort(around)[..., _MEDIAN_WIDTH // 2])
    peaks = [
        start + row[start:end].argmax() if end > start else start
        for row, start, end in zip(raw[:-1], borders, borders[1:], strict=False)
    ]
    return Alignment(borders[:-1] * FRAME_SECONDS, np.array(peaks) * FRAME_SECONDS)


def monotonic_borders(match: Floats) -> Ints:
    """Share the frames out among the tokens, in order, for the largest sum of `match`.

    Token i gets frames borders[i] to borders[i + 1]: at least one, if there are enough.
    """
    tokens, frames = match.shape
    least = int(frames >= tokens)
    sums = np.pad(match.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    # gains[i, s]: the best total of the tokens before i if i starts at s, less sums[i, s].
    gains, best = np.empty_like(sums), np.r_[0.0, np.full(frames, -np.inf)]
    for token in range(tokens):
        gains[token] = best - sums[token]
        reached = np.maximum.accumulate(gains[token])
        best = sums[token] + np.r_[np.full(least, -np.inf), reached[: frames + 1 - least]]
    borders = np.full(tokens + 1, frames)
    for token in reversed(range(tokens)):
        borders[token] = gains[token, : borders[token + 1] + 1 - least].argmax()
    return borders
