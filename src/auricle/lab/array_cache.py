"""Arrays that are costly to compute, kept in the cache."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from auricle.base.files import atomic_file

Arrays = dict[str, Any]


def cached_arrays(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    """Read an .npz file. If it is absent or fails its checksums, compute and write it."""
    with suppress(OSError, BadZipFile, ValueError, EOFError), np.load(path) as stored:
        return dict(stored)
    arrays = compute()
    with atomic_file(path) as file:
        np.savez(file, **arrays)
    return arrays
