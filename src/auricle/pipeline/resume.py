"""The finished windows of a recording, kept on disk until all are, so that a rerun can go on."""

import json
import os
import zlib
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from auricle import __version__
from auricle.asr.decoders import Passage
from auricle.base.files import PRIVATE_FILE, PRIVATE_FOLDER, atomic_file
from auricle.classification.network import Logits
from auricle.diarization.spans import Span
from auricle.errors import warn
from auricle.models.cache import private_folder
from auricle.pipeline import resume_folders
from auricle.transcript import Word

SHORTEST_SECONDS = 120
"""A shorter recording is soon transcribed again."""
_VERSION = 5
_SPAN_ARRAYS = ("times", "overlapped", "vector", "local_speakers", "slow_vectors")


@dataclass(frozen=True)
class WindowResult:
    """All that is kept of a window."""

    language: str | None
    """The recording's main language."""
    passages: list[Passage]
    spans: list[Span]
    logits: list[Logits]
    """The emotion head's, for each provisional segment, if emotion was asked for."""
    language_warnings: tuple[str, ...]
    """What detecting the language gave, as a run that goes on does not detect it again."""


class ResumeStore:
    """The window results of one file under one set of `settings`. Without both it keeps none.

    It is a cache: an entry that is missing or damaged is worked out again.
    """

    def __init__(self, file: Path | None = None, *settings: object) -> None:
        resume_folders.expire()
        self._file = file
        self._folder: Path | None = None
        self._writable = True
        if file is not None and settings and file.is_file():
            self._folder = resume_folders.folder_for(file, (_VERSION, __version__, settings))

    def __bool__(self) -> bool:
        """Whether an earlier run left something."""
        return self._folder is not None and os.path.isdir(self._folder)  # noqa: PTH112  (never raises)

    def get(self, window: str) -> WindowResult | None:
        """The result that was stored under the key `window`, if any."""
        if self._folder is None:
            return None
        try:
            return _decoded((self._folder / window).read_bytes())
        except (OSError, zlib.error, SafetensorError, ValueError, KeyError, TypeError):
            return None

    def put(self, window: str, result: WindowResult) -> None:
        """Store a result. A cache that cannot be written only gives a warning."""
        if self._folder is None or not self._writable:
            return
        try:
            if not self._folder.is_dir():
                private_folder(self._folder.parent.name)
                self._folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            with atomic_file(self._folder / window, mode=PRIVATE_FILE) as file:
                file.write(_encoded(result))
        except OSError as error:
            self._writable = False
            warn(f"{self._folder.parent}: {error.strerror}; if this run stops, it cannot go on")

    def clear(self) -> None:
        """The file is finished: delete what any run kept of it."""
        if self._file is not None:
            resume_folders.forget(self._file)


def _encoded(result: WindowResult) -> bytes:
    facts = {
        "language": result.language,
        "language_warnings": result.language_warnings,
        "passages": [(list(map(astuple, words)), *rest) for words, *rest in result.passages],
        "spans": [(span.window_start, span.clear) for span in result.spans],
        "weights": [own.weight for own in result.logits],
    }
    arrays = {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)}
    for number, span in enumerate(result.spans):
        arrays |= {f"{name}{number}": getattr(span, name) for name in _SPAN_ARRAYS}
    shares = {f"shares{n}": own.shares for n, own in enumerate(result.logits)}
    content = save({name: np.ascontiguousarray(x) for name, x in (arrays | shares).items()})
    return zlib.compress(content, 1)  # For its checksum, which safetensors lacks.


def _decoded(content: bytes) -> WindowResult:
    arrays = load(zlib.decompress(content))
    facts = json.loads(arrays["facts"].tobytes())
    return WindowResult(
        facts["language"],
        [Passage([Word(*word) for word in words], *rest) for words, *rest in facts["passages"]],
        [
            Span(
                **{name: arrays[f"{name}{number}"] for name in _SPAN_ARRAYS},
                window_start=start,
                clear=clear,
            )
            for number, (start, clear) in enumerate(facts["spans"])
        ],
        [Logits(arrays[f"shares{n}"], weight) for n, weight in enumerate(facts["weights"])],
        tuple(facts["language_warnings"]),
    )
