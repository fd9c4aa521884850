"""The finished windows of a recording, kept on disk until all are, so that a rerun can go on."""

import hashlib
import json
import os
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from auricle import __version__
from auricle.classification.network import Evidence
from auricle.errors import warn
from auricle.files import atomic_file
from auricle.models.cache import cache_root
from auricle.speakers.spans import Span
from auricle.transcript import Word

SHORTEST_SECONDS = 120
"""A shorter recording is soon heard again."""
_VERSION = 1
_KEPT_SECONDS = 7 * 24 * 3600
_SPAN_ARRAYS = ("times", "steps", "overlap", "vector")


@dataclass(frozen=True)
class Finished:
    """All that is kept of a window."""

    language: str | None
    words: list[Word]
    spans: list[Span]
    evidence: list[Evidence]
    """Of the emotion in each of its segments, if that was asked for."""


class Journal:
    """Of one file, heard in one way. Without a file it keeps nothing.

    It is a cache: an entry that is missing or damaged is worked out again.
    """

    def __init__(self, file: Path | None = None, *settings: object) -> None:
        self._folder: Path | None = None
        self._writable = True
        if file is not None and file.is_file():
            status, root = file.stat(), cache_root() / "unfinished"
            stamp = (file.resolve(), status.st_size, status.st_mtime_ns)
            key = ascii((_VERSION, __version__, stamp, settings))
            self._folder = root / hashlib.sha256(key.encode()).hexdigest()[:32]
            with suppress(OSError):
                for folder in root.iterdir():
                    if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                        shutil.rmtree(folder)

    def __bool__(self) -> bool:
        """Whether an earlier run left something."""
        return self._folder is not None and os.path.isdir(self._folder)  # noqa: PTH112  (never raises)

    def get(self, window: str) -> Finished | None:
        if self._folder is None:
            return None
        try:
            return _decoded((self._folder / window).read_bytes())
        except (OSError, SafetensorError, ValueError, KeyError, TypeError):
            return None

    def put(self, window: str, finished: Finished) -> None:
        if self._folder is None or not self._writable:
            return
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            with atomic_file(self._folder / window) as file:
                file.write(_encoded(finished))
        except OSError as error:
            self._writable = False
            warn(f"{self._folder.parent}: {error.strerror}; if this run stops, it cannot go on")

    def clear(self) -> None:
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)


def _encoded(finished: Finished) -> bytes:
    facts = {
        "language": finished.language,
        "words": [asdict(word) for word in finished.words],
        "clear": [span.clear for span in finished.spans],
        "weights": [evidence.weight for evidence in finished.evidence],
    }
    arrays = {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)}
    for number, span in enumerate(finished.spans):
        arrays |= {f"{name}{number}": getattr(span, name) for name in _SPAN_ARRAYS}
    shares = {f"shares{n}": evidence.shares for n, evidence in enumerate(finished.evidence)}
    return save({name: np.ascontiguousarray(x) for name, x in (arrays | shares).items()})


def _decoded(content: bytes) -> Finished:
    arrays = load(content)
    facts = json.loads(arrays["facts"].tobytes())
    return Finished(
        facts["language"],
        [Word(**word) for word in facts["words"]],
        [
            Span(**{name: arrays[f"{name}{number}"] for name in _SPAN_ARRAYS}, clear=clear)
            for number, clear in enumerate(facts["clear"])
        ],
        [Evidence(arrays[f"shares{n}"], weight) for n, weight in enumerate(facts["weights"])],
    )
