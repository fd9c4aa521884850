"""Smaller token tables, without training: TensorSLM's tensor trains, Tucker, SVD and quantisation.

>>> from auricle import compress
>>> print(compress.compress_model("distilbert/distilgpt2", "small", ratio=6))
>>> model, tokenizer = compress.load("small"), compress.load_tokenizer("small")

What works on a matrix needs NumPy alone. What works on a model needs the `compress` extra.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from auricle.compress import energy
from auricle.compress.basis import Calibration
from auricle.compress.methods import METHODS, Method, compress_table
from auricle.compress.rows import with_rows, without_rows
from auricle.errors import MissingExtraError
from auricle.models.tables.table import Table

if TYPE_CHECKING:
    from auricle.compress.modules import TableEmbedding, TableOutput
    from auricle.compress.onnx_export import export_onnx
    from auricle.compress.onnx_model import OnnxModel
    from auricle.compress.serialisation import load, load_tokenizer, save
    from auricle.compress.vocabulary import add_token, remove_token, replace_token
    from auricle.compress.whole_model import compress_model

__all__ = [
    "METHODS",
    "Calibration",
    "Method",
    "OnnxModel",
    "Table",
    "TableEmbedding",
    "TableOutput",
    "add_token",
    "compress_model",
    "compress_table",
    "energy",
    "export_onnx",
    "load",
    "load_tokenizer",
    "remove_token",
    "replace_token",
    "save",
    "with_rows",
    "without_rows",
]
# The first needs no PyTorch.
_LAZY_MODULES = (
    "onnx_model",
    "modules",
    "serialisation",
    "vocabulary",
    "whole_model",
    "onnx_export",
)


def __getattr__(name: str) -> object:
    """Import the names that need PyTorch or ONNX Runtime on first use."""
    if name in __all__:
        try:
            for leaf in _LAZY_MODULES:
                if hasattr(module := import_module(f"{__name__}.{leaf}"), name):
                    return getattr(module, name)
        except ModuleNotFoundError as error:
            raise MissingExtraError("compress", error.name) from error
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
