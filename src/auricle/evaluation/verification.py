"""How well scores tell one voice from another."""

import numpy as np

from auricle.base.arrays import Bools, Floats, Ints, unit


def verification_error(vectors: Floats, voices: Ints, sessions: Ints) -> float:
    """The equal error rate of cosine scores on (n, width) vectors with (n,) voices and sessions.

    The trials are all pairs of vectors from different sessions.
    """
    apart = np.less.outer(sessions, sessions)
    cosines = unit(vectors) @ unit(vectors).T
    return equal_error_rate(cosines[apart], np.equal.outer(voices, voices)[apart])


def equal_error_rate(scores: Floats, same: Bools) -> float:
    """The error rate at the threshold that misses as often as it falsely accepts.

    `same` marks the trials whose two sides are one voice.
    """
    if same.all() or not same.any():
        raise ValueError("an equal error rate needs both same-voice and different-voice trials")
    thresholds = np.append(np.unique(scores), np.inf)
    missed = np.searchsorted(np.sort(scores[same]), thresholds) / same.sum()
    accepted = 1 - np.searchsorted(np.sort(scores[~same]), thresholds) / (~same).sum()
    closest = np.abs(missed - accepted).argmin()
    return float(missed[closest] + accepted[closest]) / 2
