"""A checkpoint's graphs in the cache: converted on first use, and opened as they are needed."""

import hashlib
import json
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from auricle.base.files import write_text
from auricle.errors import ModelError
from auricle.models.cache import cached_folder
from auricle.models.checkpoints import Checkpoint
from auricle.models.notices import announcing, check_room
from auricle.options import Precision
from auricle.runtime.sessions import Session
from auricle.runtime.workers import Job

OnPart = Callable[[int], object]
"""Takes the bytes of each part of the graphs' weights as it is written."""

# The bytes that a graph takes for each of the checkpoint's weights, with tables and scales.
_BYTES_PER_WEIGHT = {"int8": 1.06, "float32": 4.1}


class ConvertedModel:
    """The graphs that `convert` writes into a folder. `key` is all else that they depend on."""

    def __init__(
        self,
        family: str,
        checkpoint: Checkpoint,
        precision: Precision,
        provider: str | None,
        key: tuple[object, ...],
        convert: Callable[[Path, OnPart], None],
    ) -> None:
        def fill(folder: Path) -> None:
            checkpoint.verify_weights()
            size = round(checkpoint.weight_count() * _BYTES_PER_WEIGHT[precision])
            check_room(folder, size, f"converting {checkpoint.name}", "AURICLE_CACHE")
            with announcing(f"converting {checkpoint.name} to {precision}", size) as on_part:
                convert(folder, on_part)
            write_text(folder / "card.json", json.dumps({"encoder": _encoder_hash(checkpoint)}))

        digest = hashlib.sha256(repr((*key, checkpoint.fingerprint())).encode())
        self.folder = cached_folder(f"{family}-{digest.hexdigest()[:16]}-{precision}", fill)
        self._provider = provider
        self._sessions: dict[str, Session] = {}
        self._opening = defaultdict[str, threading.Lock](threading.Lock)

    @cached_property
    def encoder_hash(self) -> str:
        """SHA-256 of the encoder's weights, by which a network's card names it."""
        return str(json.loads((self.folder / "card.json").read_bytes())["encoder"])

    def run(self, graph: str, job: Job, /, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """The outputs of the graph of that name."""
        return self._session(graph, job).run(job, **inputs)

    def start_opening(self, graph: str, job: Job) -> None:
        """Open a graph on another core. A fault in it shows when it is run."""

        def open_quietly() -> None:
            with suppress(ModelError):
                self._session(graph, job)

        if graph not in self._sessions:
            threading.Thread(target=open_quietly, name="auricle-opening").start()

    def _session(self, graph: str, job: Job) -> Session:
        with self._opening[graph]:
            if graph not in self._sessions:
                path = self.folder / f"{graph}.onnx"
                self._sessions[graph] = Session(path, job.threads, self._provider)
        return self._sessions[graph]


def _encoder_hash(source: Checkpoint) -> str:
    """SHA-256 of the encoder's weights as float32, the same however they are stored."""
    digest = hashlib.sha256()
    for name in source.names():
        is_weight = not name.endswith("num_batches_tracked")
        if is_weight and name.removeprefix("model.").startswith("encoder."):
            digest.update(source.tensor(name).data)
    return digest.hexdigest()
