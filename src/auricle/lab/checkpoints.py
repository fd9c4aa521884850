"""Training checkpoints: written atomically, versioned, and read without running code."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from auricle.base.files import atomic_file
from auricle.base.ownership import publishing
from auricle.errors import ModelError
from auricle.lab.fingerprints import Fingerprints, check_same

FORMAT_VERSION = 2
"""Version 1 has no `data`, the fingerprints of what the run trains on."""
_READ_ERRORS = (RuntimeError, EOFError, OSError, LookupError, ValueError, pickle.UnpicklingError)


class Checkpoints(TorchCheckpointIO):
    """Stamps each checkpoint with the run's settings and data, and refuses one from another run."""

    def __init__(self, settings: dict[str, Any], data: Fingerprints | None = None) -> None:
        super().__init__()
        self._settings, self._data = settings, dict(data or {})

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, *_: Any, **__: Any
    ) -> None:
        """Write a checkpoint with its stamp, whole or not at all, by the ownership rule."""
        # Through memory, as PyTorch turns a full disk into a RuntimeError that names no cause.
        content = io.BytesIO()
        stamp = {"format_version": FORMAT_VERSION, "run": self._settings, "data": self._data}
        torch.save(checkpoint | stamp, content)
        with publishing(Path(path).parent) as stage, atomic_file(stage / Path(path).name) as file:
            file.write(content.getbuffer())

    def load_checkpoint(self, path: str | Path, *_: Any, **__: Any) -> dict[str, Any]:
        """Read a checkpoint, and refuse it if its settings or its data are not this run's."""
        checkpoint = read_checkpoint(Path(path))
        if checkpoint["run"] != self._settings:
            raise ModelError(f"{path}: made with another recipe; choose another output folder")
        check_same(Path(path), checkpoint.get("data", {}), self._data)
        return checkpoint


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Read the checkpoint of any run onto the CPU. Raises `ModelError` if it is not one."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except _READ_ERRORS as error:
        raise ModelError(f"{path}: missing, damaged or not a checkpoint") from error
    known = range(1, FORMAT_VERSION + 1)
    if not isinstance(checkpoint, dict) or checkpoint.get("format_version") not in known:
        raise ModelError(f"{path}: not a checkpoint of format version 1 to {FORMAT_VERSION}")
    return checkpoint
