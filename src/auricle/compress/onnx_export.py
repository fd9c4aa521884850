"""Writing a compressed language model as a folder that ONNX Runtime runs without PyTorch."""

import json
import logging
import os
from pathlib import Path

import numpy as np

from auricle.base import ownership
from auricle.base.files import write_text
from auricle.compress import serialisation
from auricle.compress.onnx_layers import Layers
from auricle.compress.onnx_model import FORMAT_VERSION, GRAPH, SETTINGS_FILE, TOKENIZER_FILE
from auricle.compress.onnx_weights import quantised
from auricle.compress.pretrained import Pretrained
from auricle.errors import ModelError, OptionError
from auricle.models.checkpoints import Checkpoint
from auricle.models.tables.folder import read_tables
from auricle.runtime.graph import writing_graph
from auricle.runtime.packed_table import PackedTable

_BODIES = {"GPT2LMHeadModel": Layers.gpt2, "LlamaForCausalLM": Layers.llama}


def export_onnx(
    compressed: str | os.PathLike[str], output: str | os.PathLike[str], *, bits: float = 8
) -> None:
    """Export a compressed GPT-2 or Llama. Its table stays packed.

    Each of its other matrices gets 8 or 4 bits, and `bits` is their mean.
    """
    if not 4 <= bits <= 8:
        raise OptionError(f"bits must be from 4 to 8, not {bits:g}")
    if Checkpoint(folder := Path(output)).compressed:
        raise OptionError(f"{folder}: it holds a compressed model; choose another folder")
    names = (f"{GRAPH}.onnx", f"{GRAPH}.data", SETTINGS_FILE, TOKENIZER_FILE)
    ownership.check(folder / name for name in names)
    model = serialisation.load(compressed).requires_grad_(False)
    if (kind := type(model).__name__) not in _BODIES:
        raise ModelError(f"{compressed}: a {kind}; only {' and '.join(_BODIES)} can be exported")
    tokenizer, ends = serialisation.load_tokenizer(compressed), model.generation_config.eos_token_id
    logging.getLogger("onnxruntime.quantization").setLevel(logging.WARNING)
    products = quantised(Pretrained(model, tokenizer), bits)
    with ownership.publishing(folder, last=SETTINGS_FILE) as stage:
        with writing_graph(stage, GRAPH, lambda size: None) as graph:
            stored = read_tables(Checkpoint(Path(model.name_or_path)))
            tables = {role: PackedTable(graph, table) for role, table in stored.items()}
            ids = graph.input("input_ids", ["tokens"], np.int64)
            layers, rows = (
                Layers(graph, ids, model.config, products),
                (tables.get("tied") or tables["input"]).rows(ids),
            )
            hidden, last = (
                _BODIES[kind](layers, model.base_model, rows),
                tables.get("tied") or tables.get("output"),
            )
            graph.output(
                "logits", last.logits(hidden) if last else layers.linear(model.lm_head, hidden)
            )
        write_text(stage / TOKENIZER_FILE, tokenizer.backend_tokenizer.to_str())
        settings = {
            "format_version": FORMAT_VERSION,
            "most_tokens": model.config.max_position_embeddings,
            "end_tokens": [] if ends is None else np.ravel(ends).tolist(),
        }
        write_text(stage / SETTINGS_FILE, json.dumps(settings) + "\n")
