"""The finished windows of a recording, kept on disk until all are, so that a rerun can go on."""

import json
import os
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from auricle import __version__
from auricle.base.files import PRIVATE_FILE, PRIVATE_FOLDER, atomic_file
from auricle.classification.network import Evidence
from auricle.diarization.spans import Span
from auricle.errors import warn
from auricle.models.cache import private_folder
from auricle.pipeline import resume_folders
from auricle.transcript import Word

SHORTEST_SECONDS = 120
"""A shorter recording is soon heard again."""
_VERSION = 2
_SPAN_ARRAYS = ("times", "steps", "overlap", "vector")


@dataclass(frozen=True)
class Finished:
    """All that is kept of a window."""

    language: str | None
    words: list[Word]
    spans: list[Span]
    evidence: list[Evidence]
    """Of the emotion in each of its segments, if that was asked for."""
    language_warnings: tuple[str, ...]
    """What detecting the language gave, as a run that goes on does not detect it again."""


class Journal:
    """Of one file, transcribed with one set of `settings`. Without both it keeps nothing.

    It is a cache: an entry that is missing or damaged is worked out again.
    """

    def __init__(self, file: Path | None = None, *settings: object) -> None:
        resume_folders.expire()
        self._file = file
        self._folder: Path | None = None
        self._writable = True
        if file is not None and settings and file.is_file():
            self._folder = resume_folders.journal_folder(file, (_VERSION, __version__, settings))

    def __bool__(self) -> bool:
        """Whether an earlier run left something."""
        return self._folder is not None and os.path.isdir(self._folder)  # noqa: PTH112  (never raises)

    def get(self, window: str) -> Finished | None:
        if self._folder is None:
            return None
        try:
            return _decoded((self._folder / window).read_bytes())
        except (OSError, zlib.error, SafetensorError, ValueError, KeyError, TypeError):
            return None

    def put(self, window: str, finished: Finished) -> None:
        if self._folder is None or not self._writable:
            return
        try:
            if not self._folder.is_dir():
                private_folder(self._folder.parent.name)
                self._folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            with atomic_file(self._folder / window, mode=PRIVATE_FILE) as file:
                file.write(_encoded(finished))
        except OSError as error:
            self._writable = False
            warn(f"{self._folder.parent}: {error.strerror}; if this run stops, it cannot go on")

    def clear(self) -> None:
        """The file is finished: delete what any run kept of it."""
        if self._file is not None:
            resume_folders.forget(self._file)


def _encoded(finished: Finished) -> bytes:
    facts = {
        "language": finished.language,
        "language_warnings": finished.language_warnings,
        "words": [asdict(word) for word in finished.words],
        "clear": [span.clear for span in finished.spans],
        "weights": [evidence.weight for evidence in finished.evidence],
    }
    arrays = {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)}
    for number, span in enumerate(finished.spans):
        arrays |= {f"{name}{number}": getattr(span, name) for name in _SPAN_ARRAYS}
    shares = {f"shares{n}": evidence.shares for n, evidence in enumerate(finished.evidence)}
    content = save({name: np.ascontiguousarray(x) for name, x in (arrays | shares).items()})
    return zlib.compress(content, 1)  # For its checksum, which safetensors lacks.


def _decoded(content: bytes) -> Finished:
    arrays = load(zlib.decompress(content))
    facts = json.loads(arrays["facts"].tobytes())
    return Finished(
        facts["language"],
        [Word(**word) for word in facts["words"]],
        [
            Span(**{name: arrays[f"{name}{number}"] for name in _SPAN_ARRAYS}, clear=clear)
            for number, clear in enumerate(facts["clear"])
        ],
        [Evidence(arrays[f"shares{n}"], weight) for n, weight in enumerate(facts["weights"])],
        tuple(facts["language_warnings"]),
    )
