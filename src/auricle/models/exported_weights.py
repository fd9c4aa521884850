"""The weights in an exported graph. A matrix is stored as int8 with a scale for each row."""

from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import numpy_helper

from auricle.errors import ModelError

VALUES, SCALES = ".int8", ".scales"


def stored_weights(path: Path) -> dict[str, NDArray[Any]]:
    """Read an ONNX file's weights, by their names in PyTorch.

    A matrix is two arrays, whose names end in `VALUES` and `SCALES`.
    """
    try:
        tensors = onnx.load(path, load_external_data=False).graph.initializer
        if any(tensor.external_data for tensor in tensors):
            raise ValueError("it keeps weights in other files")
        return {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}
    except (OSError, DecodeError, ValueError) as error:
        raise ModelError(f"{path}: cannot be opened: {error}") from error
