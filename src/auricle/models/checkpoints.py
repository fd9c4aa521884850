"""Finding a Hugging Face checkpoint, on disk before the network, and reading its tensors."""

import hashlib
import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from auricle.base.arrays import Floats
from auricle.errors import ModelError, warn
from auricle.models import hub
from auricle.models.json_files import read_object

_INDEX = "model.safetensors.index.json"
GENERATION_CONFIG = "generation_config.json"
COMPRESSION_CARD = "compression.json"
# Under the usual name, Transformers would open these and make up a table for the missing one.
COMPRESSED_WEIGHTS = "compressed.safetensors"
TOKENIZER_FILES = ("tokenizer.json", "merges.txt", "vocab.txt")
_READABLE = ("F64", "F32", "F16", "BF16", "I64", "I32", "I16", "I8", "U8", "BOOL")
_SETTINGS = ["*.json", "*.jinja", *TOKENIZER_FILES]
_WEIGHTS = ["model.safetensors", "model-*-of-*.safetensors", COMPRESSED_WEIGHTS]
_OTHER_WEIGHTS = (".bin", ".pt", ".h5", ".msgpack", ".gguf", ".onnx")
# How much of a local file its fingerprint reads, spread evenly over it.
_SAMPLED_PIECES, _PIECE_BYTES = 256, 64


class IncompleteRepositoryError(ModelError):
    """A repository was reached, but its main branch lacks safetensors weights or a tokenizer."""


@dataclass(frozen=True)
class Checkpoint:
    """A folder in the Transformers layout. Only JSON and safetensors are ever read from it."""

    folder: Path
    repository: str | None = field(default=None, compare=False)
    """Its id on the hub, if it came from there."""

    @property
    def name(self) -> str:
        """Its id on the hub, or else the name of its folder without the path."""
        return self.repository or self.folder.resolve().name

    def json(self, name: str, *, required: bool = True) -> dict[str, Any]:
        """Read a JSON file of the folder. An absent one that is not `required` gives {}."""
        path = self.folder / name
        return read_object(path) if required or path.exists() else {}

    @property
    def compressed(self) -> bool:
        """Whether `auricle compress` wrote this folder."""
        return any((self.folder / n).exists() for n in (COMPRESSION_CARD, COMPRESSED_WEIGHTS))

    @cached_property
    def weight_files(self) -> list[Path]:
        """The safetensors file, or all of its shards. Raises `ModelError` if one is missing."""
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
        """A key that changes when the weights do, and takes next to no time to compute."""
        digest = hashlib.sha256()
        for file in self.weight_files:
            # The hub's hash survives a copy to another machine.
            stated = self.repository and hub.stated_hash(self.repository, file)
            digest.update(repr(stated or _identity(file)).encode())
        return digest.hexdigest()

    def verify_weights(self) -> None:
        """Read all of the downloaded weights, and fetch those again that are damaged."""
        self.repair(self.weight_files)

    def repair(self, files: Iterable[Path]) -> None:
        """Download again those of these files that differ from the hub's."""
        for file in files:
            if self.repository and hub.is_damaged(self.repository, file):
                hub.download_again(self.repository, file)
                warn(f"{file} was damaged, and has been downloaded again")

    @cached_property
    def _tensor_files(self) -> dict[str, Path]:
        """The file that holds each tensor."""
        files: dict[str, Path] = {}
        for file in self.weight_files:
            try:
                with safe_open(file, "numpy") as tensors:
                    files |= dict.fromkeys(tensors.keys(), file)
            except SafetensorError as error:
                raise ModelError(f"{file}: damaged safetensors file: {error}") from error
        return files

    def names(self) -> list[str]:
        """The names of all tensors, sorted."""
        return sorted(self._tensor_files)

    def weight_count(self) -> int:
        """The number of values in all tensors."""
        count = 0
        for file in set(self._tensor_files.values()):
            with safe_open(file, "numpy") as tensors:
                names = tensors.keys()
                count += sum(math.prod(tensors.get_slice(name).get_shape()) for name in names)
        return count

    def tensor(self, name: str) -> Floats:
        """One tensor as float32, whatever precision it is stored in."""
        return np.asarray(self.stored(name), np.float32)

    def stored(self, name: str) -> NDArray[Any]:
        """One tensor in the type that it is stored in."""
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)

        if name not in self._tensor_files:
            raise ModelError(f"{self.folder}: the weights lack {name}")
        with safe_open(file := self._tensor_files[name], "numpy") as tensors:
            if (kind := tensors.get_slice(name).get_dtype()) not in _READABLE:
                raise ModelError(f"{file}: {name} is stored as {kind}, which cannot be read")
            try:
                return np.asarray(tensors.get_tensor(name))
            except ValueError as error:
                raise ModelError(f"{file}: {name} is damaged: {error}") from error


def _identity(file: Path) -> tuple[object, ...]:
    """A file's place, size and date, and some of its bytes, as a copy can keep the date."""
    status, pieces = file.stat(), []
    with file.open("rb") as content:
        for part in range(_SAMPLED_PIECES):
            content.seek(status.st_size * part // _SAMPLED_PIECES)
            pieces.append(content.read(_PIECE_BYTES))
    return file.resolve(), status.st_size, status.st_mtime_ns, pieces


def find_checkpoint(
    model: str | os.PathLike[str],
    short_names: Mapping[str, str],
    revisions: Mapping[str, str],
    advice: str | None = None,
) -> Checkpoint:
    """Resolve a short name, a folder or a hub id, downloading only what is not on disk.

    `short_names` maps names to hub ids, and `revisions` some of those to the commit that is taken
    in place of the main branch. `advice` says what to do if the download fails.
    """
    name = short_names.get(model, model) if isinstance(model, str) else os.fspath(model)
    if Path(name).expanduser().is_dir():
        return Checkpoint(Path(name).expanduser())
    if not isinstance(model, str) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise ModelError(
            f"model {name}: not a folder, a hub id (owner/name) or one of {', '.join(short_names)}"
        )
    advice = advice or f"with a connection run: auricle download {model}"
    revision = revisions.get(name, "main")
    return _cached(name, revision) or _download(name, revision, advice)


def _cached(repository: str, revision: str) -> Checkpoint | None:
    """The checkpoint, if the hub's cache has all of it."""
    if not (checkpoint := _snapshot(repository, revision)) or _lacking(checkpoint):
        return None
    if (checkpoint.folder / GENERATION_CONFIG).exists():
        return checkpoint
    # Most text models have none. An encoder-decoder nearly always has, and needs it.
    exists = hub.has_file(repository, GENERATION_CONFIG, revision)
    needed = checkpoint.json("config.json").get("is_encoder_decoder")
    return None if exists or (exists is None and needed) else checkpoint


def _snapshot(repository: str, revision: str) -> Checkpoint | None:
    """What the hub's cache has of a repository, with its small files checked."""
    if not (config := hub.cached_file(repository, "config.json", revision)):
        return None
    checkpoint = Checkpoint(config.parent, repository)
    files = {*checkpoint.folder.glob("*.json"), *(checkpoint.folder / x for x in TOKENIZER_FILES)}
    changed = [x for x in sorted(files) if x.exists() and hub.is_damaged(repository, x)]
    checkpoint.repair(file for file in changed if not _looks_edited(file))
    return checkpoint


def _looks_edited(file: Path) -> bool:
    """Whether it is a JSON file that is neither cut short nor partly zeroed."""
    content = file.read_bytes()
    return file.suffix == ".json" and content.rstrip().endswith(b"}") and b"\0" not in content


def _lacking(checkpoint: Checkpoint) -> str | None:
    """The name of what a checkpoint lacks, its weights or its tokenizer, or None."""
    try:
        checkpoint.weight_files  # noqa: B018  (raises if one is missing)
    except ModelError:
        return "safetensors weights"
    if not any((checkpoint.folder / name).exists() for name in TOKENIZER_FILES):
        return f"tokenizer ({', '.join(TOKENIZER_FILES)})"
    return None


def _download(repository: str, revision: str, advice: str) -> Checkpoint:
    subject = f"model {repository} is not on this machine and"
    if (partial := _snapshot(repository, revision)) is not None:
        subject = f"model {repository} lacks its {_lacking(partial) or GENERATION_CONFIG}, which"
    with hub.explaining(subject, advice):
        names = hub.download(repository, revision, _SETTINGS, _WEIGHTS)
    if not (checkpoint := _snapshot(repository, revision)):
        raise ModelError(f"model {repository} has no config.json: not in the Transformers layout")
    if lacking := _lacking(checkpoint):
        others = [name for name in names if name.endswith(_OTHER_WEIGHTS)]
        only = f", only {others[0]}" if others and "weights" in lacking else ""
        raise IncompleteRepositoryError(
            f"model {repository} has no {lacking}{only}; save it to a folder with Transformers' "
            "save_pretrained, and name that folder"
        )
    if hub.has_file(repository, GENERATION_CONFIG, revision) is None:
        hub.note_absence(repository, checkpoint.folder / GENERATION_CONFIG)
    return checkpoint
