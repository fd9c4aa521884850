"""A converted Whisper's input table, in a file of its own from which single rows are read.

Inside the graph nearly all of it would come to count as the process's memory.
"""

from pathlib import Path

import numpy as np

from auricle.base.arrays import Floats, Ints
from auricle.base.files import atomic_file

_FILE = "tokens.data"


def _dtype(int8: bool) -> str:
    return "<f2" if int8 else "<f4"  # OpenAI's weights have no more than 16 bits.


def write_table(folder: Path, table: Floats, int8: bool) -> None:
    """Store a table of (tokens, width)."""
    with atomic_file(folder / _FILE) as file:
        file.write(table.astype(_dtype(int8)).data)


def read_rows(folder: Path, tokens: Ints, width: int, int8: bool) -> Floats:
    """(tokens, width): the rows of these tokens."""
    rows = np.empty((len(tokens), width), _dtype(int8))
    with (folder / _FILE).open("rb", buffering=0) as file:
        for token, row in zip(tokens.tolist(), rows, strict=True):
            file.seek(token * row.nbytes)
            file.readinto(row.data)
    return rows.astype(np.float32)
