"""Finding a Hugging Face checkpoint, on disk before the network, and reading its tensors."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from auricle.errors import ModelError
from auricle.models.documents import read_object
from auricle.numeric import Floats

_SIZES = ("tiny", "base", "small", "medium")
SHORT_NAMES = {
    **{name: f"openai/whisper-{name}" for size in _SIZES for name in (size, f"{size}.en")},
    **{name: f"openai/whisper-{name}" for name in ("large-v2", "large-v3", "large-v3-turbo")},
    "large": "openai/whisper-large-v3",
    "turbo": "openai/whisper-large-v3-turbo",
    **{
        name: f"distil-whisper/{name}"
        for name in ("distil-small.en", "distil-medium.en", "distil-large-v2", "distil-large-v3")
    },
}
_INDEX = "model.safetensors.index.json"
COMPRESSION_CARD = "compression.json"
# Under the usual name, Transformers would open these and make up a table for the missing one.
COMPRESSED_WEIGHTS = "compressed.safetensors"
TOKENIZER_FILES = ("tokenizer.json", "merges.txt", "vocab.txt")
_READABLE = ("F64", "F32", "F16", "BF16", "I64", "I32", "I16", "I8", "U8", "BOOL")
_SETTINGS = ["*.json", "*.jinja", *TOKENIZER_FILES]
_WEIGHTS = ["model.safetensors", "model-*-of-*.safetensors", COMPRESSED_WEIGHTS]


class NoSafetensorsError(ModelError):
    """A repository was reached, but its main branch lacks a whole model in safetensors."""


@dataclass(frozen=True)
class Checkpoint:
    """A folder in the Transformers layout. Only JSON and safetensors are ever read from it."""

    folder: Path
    repository: str | None = field(default=None, compare=False)
    """Its id on the hub, if it came from there."""

    def json(self, name: str, *, required: bool = True) -> dict[str, Any]:
        path = self.folder / name
        return read_object(path) if required or path.exists() else {}

    @property
    def compressed(self) -> bool:
        """Whether `auricle compress` wrote this folder."""
        return any((self.folder / n).exists() for n in (COMPRESSION_CARD, COMPRESSED_WEIGHTS))

    @cached_property
    def weight_files(self) -> list[Path]:
        places = self.json(_INDEX, required=False).get("weight_map", {})
        if not isinstance(places, dict) or not all(
            isinstance(name, str) and re.fullmatch(r"\w[\w .-]{0,200}", name, re.ASCII)
            for name in places.values()
        ):
            raise ModelError(f"{self.folder / _INDEX}: damaged: it must name files beside it")
        shards = set(places.values())
        whole = COMPRESSED_WEIGHTS if self.compressed else "model.safetensors"
        files = [self.folder / name for name in sorted(shards) or [whole]]
        for file in files:
            if not file.is_file():
                raise ModelError(f"{file}: missing; only safetensors weights can be opened")
        return files

    def fingerprint(self) -> str:
        """A key that changes when the files do, and takes no time to compute."""
        digest = hashlib.sha256()
        for file in self.weight_files:
            target = file.resolve()
            # In the hub's cache a file's real name is its hash, which survives a copy.
            named_by_content = target.parent.name == "blobs"
            identity = target.name if named_by_content else (target, target.stat().st_mtime_ns)
            digest.update(repr((identity, target.stat().st_size)).encode())
        return digest.hexdigest()

    @cached_property
    def _homes(self) -> dict[str, Path]:
        homes: dict[str, Path] = {}
        for file in self.weight_files:
            try:
                with safe_open(file, "numpy") as tensors:
                    homes |= dict.fromkeys(tensors.keys(), file)
            except SafetensorError as error:
                raise ModelError(f"{file}: damaged safetensors file: {error}") from error
        return homes

    def names(self) -> list[str]:
        return sorted(self._homes)

    def tensor(self, name: str) -> Floats:
        """One tensor as float32, whatever precision it is stored in."""
        return np.asarray(self.stored(name), np.float32)

    def stored(self, name: str) -> NDArray[Any]:
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)

        if name not in self._homes:
            raise ModelError(f"{self.folder}: the weights lack {name}")
        with safe_open(file := self._homes[name], "numpy") as tensors:
            if (kind := tensors.get_slice(name).get_dtype()) not in _READABLE:
                raise ModelError(f"{file}: {name} is stored as {kind}, which cannot be read")
            try:
                return np.asarray(tensors.get_tensor(name))
            except ValueError as error:
                raise ModelError(f"{file}: {name} is damaged: {error}") from error


def find_checkpoint(model: str | os.PathLike[str], advice: str | None = None) -> Checkpoint:
    """Resolve a short name, a folder or a hub id, downloading only what is not on disk.

    `advice` says what to do if the download fails.
    """
    name = SHORT_NAMES.get(model, model) if isinstance(model, str) else os.fspath(model)
    if Path(name).expanduser().is_dir():
        return Checkpoint(Path(name).expanduser())
    if not isinstance(model, str) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise ModelError(
            f"model {name}: not a folder, a hub id (owner/name) or one of {', '.join(SHORT_NAMES)}"
        )
    advice = advice or f"check the name, and with a connection run: auricle download {model}"
    return _on_disk(name) or _download(name, model, advice)


def _on_disk(repository: str) -> Checkpoint | None:
    """By the hub cache's documented layout: importing its own look-up takes a tenth of a clip."""
    from huggingface_hub import constants

    home = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    try:
        commit = (home / "refs" / "main").read_text("utf-8")
        checkpoint = Checkpoint(home / "snapshots" / commit, repository)
        checkpoint.weight_files  # noqa: B018  (raises if one is missing)
    except (OSError, ValueError, ModelError):
        return None
    has_tokens = any((checkpoint.folder / n).exists() for n in TOKENIZER_FILES)
    return checkpoint if has_tokens and (checkpoint.folder / "config.json").is_file() else None


def _download(repository: str, model: str, advice: str) -> Checkpoint:
    from huggingface_hub import snapshot_download

    try:
        # The weights come last, so that a download that was cut off is never taken for whole.
        snapshot_download(repository, allow_patterns=_SETTINGS)
        snapshot_download(repository, allow_patterns=_SETTINGS + _WEIGHTS)
    except Exception as error:  # The hub passes on whatever its HTTP library raises.
        cause = getattr(error, "strerror", None)
        raise ModelError(
            f"model {model} is not on this machine and could not be downloaded"
            f"{f' ({cause})' if cause else ''}; {advice}"
        ) from error
    if checkpoint := _on_disk(repository):
        return checkpoint
    raise NoSafetensorsError(f"model {model} is incomplete or has no safetensors weights; {advice}")
