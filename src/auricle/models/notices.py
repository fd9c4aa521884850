"""Before much is written to disk: checking for room, and showing the size and the progress."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from auricle.errors import ModelError

# Less than this is fetched or converted in a moment.
_NOTABLE_BYTES = 200 * 10**6


def check_room(folder: Path, size: int, work: str, variable: str) -> None:
    """Raise `ModelError` unless `size` bytes fit into `folder`, which `variable` chooses."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if (free := shutil.disk_usage(existing).free) < size:
        raise ModelError(
            f"{work} needs {_amount(size)}, and the disk of {existing} has {_amount(free)} free; "
            f"make room, or let {variable} name another folder"
        )


def announce(work: str, size: int, done: Callable[[], float]) -> None:
    """Log that `work` begins, if its `size` in bytes makes it take a while.

    For a display of its own, the record has `progress`, which gives the bytes done and the size.
    """
    if size >= _NOTABLE_BYTES:
        extra = {"progress": lambda: (min(done(), size), size)}
        logging.getLogger("auricle").info(
            "%s, only this once: %s", work, _amount(size), extra=extra
        )


@contextmanager
def announcing(work: str, size: int) -> Iterator[Callable[[int], object]]:
    """`announce` it, and draw a bar like the hub's. Yields the function that counts bytes."""
    from tqdm import tqdm

    parts: list[int] = []
    announce(work, size, lambda: sum(parts))
    hidden = size < _NOTABLE_BYTES or bool(os.environ.get("HF_HUB_DISABLE_PROGRESS_BARS"))
    with tqdm(total=size, unit="B", unit_scale=True, mininterval=1, disable=hidden) as bar:

        def on_part(count: int) -> None:
            parts.append(count)
            bar.update(count)

        yield on_part
        bar.total = bar.n  # The size was an estimate.


def _amount(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
