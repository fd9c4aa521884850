"""Training checkpoints: written atomically, versioned, and read without running code."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from auricle.errors import ModelError
from auricle.files import atomic_file

FORMAT_VERSION = 1


class Checkpoints(TorchCheckpointIO):
    """Stamps each checkpoint with the run's settings, and refuses one from another run."""

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__()
        self._settings = settings

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, *_: Any, **__: Any
    ) -> None:
        # Through memory, as PyTorch turns a full disk into a RuntimeError that names no cause.
        content = io.BytesIO()
        torch.save({**checkpoint, "format_version": FORMAT_VERSION, "run": self._settings}, content)
        with atomic_file(Path(path)) as file:
            file.write(content.getbuffer())

    def load_checkpoint(self, path: str | Path, *_: Any, **__: Any) -> dict[str, Any]:
        checkpoint = read_checkpoint(Path(path))
        if checkpoint["run"] != self._settings:
            raise ModelError(f"{path}: made with another recipe; choose another output folder")
        return checkpoint


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        checkpoint: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise ModelError(f"{path}: missing, damaged or not a checkpoint") from error
    if checkpoint.get("format_version") != FORMAT_VERSION:
        raise ModelError(f"{path}: not a checkpoint of format version {FORMAT_VERSION}")
    return checkpoint
