"""Finding the feed-forward units that training has switched off, from their weights alone.

About an eighth of Parakeet's are. Leaving them out saves their arithmetic and their memory.
"""

import numpy as np

from auricle.base.arrays import Floats, Ints

# A dead unit's input stays under this, where SiLU is all but zero, by so many deviations.
_OFF, _DEVIATIONS = -4.0, 4.0
# The products work on whole blocks of so many units, so a part of one saves nothing.
_BLOCK = 16


def live_units(inward: Floats, bias: Floats, outward: Floats) -> Ints:
    """The indices of the units to keep, ascending.

    The (units, width) weight `inward` reads an input of mean 0 and deviation 1, and `outward` is
    (width, units). Real input is not spread evenly, so a few units fire in spite of their bias.
    Those have large outward weights, where a dead unit's have decayed.
    """
    highest = bias + _DEVIATIONS * np.linalg.norm(inward, axis=1)
    effects = np.linalg.norm(outward, axis=0)
    highest[effects >= np.median(effects)] = np.inf
    dead = (highest < _OFF).sum() // _BLOCK * _BLOCK
    return np.sort(highest.argsort()[dead:])
