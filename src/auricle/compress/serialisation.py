"""Saving a compressed model to its folder, and loading it into Transformers."""

import copy
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import save_file

from auricle.asr.registry import find_model
from auricle.base import ownership
from auricle.base.files import atomic_files, staged_files, staging
from auricle.compress.modules import TableEmbedding
from auricle.compress.pretrained import (
    Model,
    Tokenizer,
    install_tables,
    load_errors,
    model_class,
    read_tokenizer,
    table_embeddings,
)
from auricle.errors import ModelError, OptionError
from auricle.models.checkpoints import (
    COMPRESSED_WEIGHTS,
    COMPRESSION_CARD,
    Checkpoint,
)
from auricle.models.tables import folder as layout

# Files that neither the model nor the tokenizer saves, and that are copied from the source.
_COPIED_FILES = ("preprocessor_config.json", "processor_config.json", "normalizer.json")
# Files that are replaced only if Auricle is known to have written them.
_CORE_FILES = (COMPRESSION_CARD, COMPRESSED_WEIGHTS, "config.json", "tokenizer.json")


def load(folder: str | os.PathLike[str], dtype: torch.dtype = torch.float32) -> Model:
    """Load a model that `compress_model` or `save` wrote, in evaluation mode.

    `dtype` is that of its other weights, and of the rows that its tables give.
    """
    if dtype not in (torch.float32, torch.bfloat16, torch.float16):
        raise OptionError(f"dtype must be torch.float32, bfloat16 or float16, not {dtype!r}")
    checkpoint = _find_compressed(folder)
    architecture = model_class(checkpoint.json("config.json"), checkpoint.folder)
    layout.check_weights(checkpoint)
    tables = layout.read_tables(checkpoint)
    with load_errors(checkpoint.folder):
        config = architecture.config_class.from_pretrained(checkpoint.folder, dtype=dtype)
        with torch.device("meta"):
            model = architecture(config)
        wanted = model.get_input_embeddings().weight.shape
        if any((len(table), table.width) != wanted for table in tables.values()):
            raise ValueError("its tables are not of the size that config.json gives")
        _fill_buffers(model)
        install_tables(model, tables)
        for table in (x for x in model.modules() if isinstance(x, TableEmbedding)):
            table.to(dtype)
        body = {}  # Buffers that are worked out, such as rotary frequencies, stay in float32.
        for name in _other_weights(model):
            tensor = torch.from_numpy(checkpoint.tensor(name))
            body[name] = tensor.to(dtype) if tensor.is_floating_point() else tensor
        model.load_state_dict(body, strict=False, assign=True)
        if (checkpoint.folder / "generation_config.json").exists():
            model.generation_config = transformers.GenerationConfig.from_pretrained(
                checkpoint.folder
            )
    if (head := model.get_output_embeddings()) is not None:
        model.set_output_embeddings(head)  # BERT keeps a second name for the bias.
    model._tied_weights_keys = model.all_tied_weights_keys = {}
    model.name_or_path = config.name_or_path = str(checkpoint.folder)
    return model.eval()


def load_tokenizer(folder: str | os.PathLike[str]) -> Tokenizer:
    """Load the tokenizer of a compressed model, with the tokens that were added or removed."""
    if (tokenizer := read_tokenizer(checkpoint := _find_compressed(folder))) is None:
        raise ModelError(f"{checkpoint.folder}: it has no tokenizer")
    return tokenizer


def save(
    model: Model,
    tokenizer: Tokenizer | None,
    folder: str | os.PathLike[str],
    notes: Mapping[str, Any] | None = None,
) -> None:
    """Write a model with compressed tables, over an earlier one. `notes` go into the card."""
    check_destination(folder := Path(folder))
    # The card marks the folder as a compressed model, so a run that was killed can be repeated.
    with atomic_files(folder, first=COMPRESSION_CARD, last=COMPRESSED_WEIGHTS) as stage:
        _write(model, tokenizer, stage, notes)


def publish(
    model: Model, tokenizer: Tokenizer | None, folder: Path, notes: Mapping[str, Any]
) -> None:
    """Like `save`, but only an earlier result that is as Auricle wrote it is replaced."""
    with staging(folder) as stage:
        _write(model, tokenizer, stage, notes)
        files = {folder / COMPRESSION_CARD: stage / COMPRESSION_CARD} | staged_files(stage, folder)
        ownership.publish(files, last=folder / COMPRESSED_WEIGHTS)
    for path in _visible_files(folder):
        if path not in files:  # Such as the chat template of another model.
            ownership.remove(path)


def check_replaceable(folder: Path) -> None:
    """Refuse, before the work, a folder that `publish` would refuse to write into."""
    check_destination(folder)
    ownership.check(
        path
        for path in _visible_files(folder)
        if path.name in _CORE_FILES or ownership.status(path).state is ownership.State.EDITED
    )


def _visible_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"))


def _write(
    model: Model, tokenizer: Tokenizer | None, stage: Path, notes: Mapping[str, Any] | None
) -> None:
    """Write the weights, the card, the config and the tokenizer into the folder `stage`."""
    tables = {role: embedding.table for role, embedding in table_embeddings(model).items()}
    source, config = Checkpoint(Path(model.name_or_path or stage)), copy.deepcopy(model.config)
    config.tie_word_embeddings, config.architectures = "tied" in tables, [type(model).__name__]
    config.dtype = _stored_type(source)
    state = model.state_dict()
    tensors = {name: _narrowed(state[name], config.dtype) for name in _other_weights(model)}
    tensors |= {n: torch.from_numpy(x).contiguous() for n, x in layout.table_arrays(tables).items()}
    config.save_pretrained(stage)
    if model.can_generate():
        # Its own `save_pretrained` refuses settings that many published models have.
        model.generation_config.to_json_file(stage / "generation_config.json")
    for name in _COPIED_FILES:
        if (source.folder / name).is_file():
            shutil.copyfile(source.folder / name, stage / name)
    if tokenizer is not None:
        tokenizer.save_pretrained(stage)
    try:
        save_file(tensors, stage / COMPRESSED_WEIGHTS)
    except SafetensorError as error:
        raise ModelError(f"{stage.parent}: cannot be written: {error}") from error
    shutil.copymode(stage / "config.json", stage / COMPRESSED_WEIGHTS)
    card = layout.card(tables, stage / COMPRESSED_WEIGHTS) | {"notes": dict(notes or {})}
    (stage / COMPRESSION_CARD).write_text(json.dumps(card, indent=1) + "\n", "utf-8")


def check_destination(folder: Path) -> None:
    """Refuse a destination that is neither new, nor empty, nor a compressed model."""
    if folder.exists() and not folder.is_dir():
        raise OptionError(f"{folder}: a file, where a folder is needed")
    if _visible_files(folder) and not Checkpoint(folder).compressed:
        raise OptionError(f"{folder}: it holds other files; choose a new or empty folder")


def _find_compressed(folder: str | os.PathLike[str]) -> Checkpoint:
    """Find a compressed model. A folder named `small` is that folder here, and not a Whisper."""
    source = Path(folder) if Path(folder).is_dir() else folder
    if not (checkpoint := find_model(source)).compressed:
        raise ModelError(f"{folder}: not a compressed model: it has no {COMPRESSION_CARD}")
    return checkpoint


def _other_weights(model: Model) -> list[str]:
    """The keys of the model's state dict that do not belong to a compressed table."""
    modules = model.named_modules(remove_duplicate=False)
    tables = tuple(f"{name}." for name, module in modules if isinstance(module, TableEmbedding))
    return [name for name in model.state_dict() if not name.startswith(tables)]


def _fill_buffers(model: Model) -> None:
    """Compute the buffers that no file holds, such as rotary frequencies, and nothing else."""
    for module in model.modules():
        for name, buffer in list(module.named_buffers(recurse=False)):
            setattr(module, name, torch.zeros_like(buffer, device="cpu"))
    model.initialize_weights()


def _stored_type(source: Checkpoint) -> torch.dtype:
    """The floating-point type that the source's config.json states, by default float32."""
    config = source.json("config.json", required=False)
    kinds = {"float16": torch.float16, "bfloat16": torch.bfloat16}
    return kinds.get(str(config.get("dtype") or config.get("torch_dtype")), torch.float32)


def _narrowed(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """A contiguous CPU tensor in the source's `dtype`, unless that would change its values."""
    narrow = tensor.to(dtype)
    chosen = narrow if torch.equal(narrow.to(tensor.dtype), tensor) else tensor
    return chosen.to(
        "cpu", memory_format=torch.contiguous_format, copy=tensor.ndim == 1
    ).contiguous()
