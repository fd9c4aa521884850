"""The codes in which a range of a row's columns can be stored, and how each is decoded.

Decoding uses only what NumPy and PyTorch have in common, so that it is written once for both.
"""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

MAX_WIDTH = 65_536
"""The largest width, size or rank that a card may state."""

Array = Any
"""A NumPy array or a PyTorch tensor."""
Layout = dict[str, tuple[tuple[int, ...], str]]
"""The shape and the type of each array that one row stores."""


def array_namespace(array: Array) -> Any:
    """The module that an array belongs to: `numpy` or `torch`."""
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def to_float32(array: Array) -> Array:
    """An array or a tensor in float32, not copied if it is so already."""
    return array.astype(np.float32, copy=False) if array_namespace(array) is np else array.float()


@dataclass(frozen=True)
class Plain:
    """Uncompressed floating-point values."""

    width: int
    dtype: Literal["float32", "float16"] = "float32"

    def __post_init__(self) -> None:
        if not _valid_sizes(self.width) or self.dtype not in ("float32", "float16"):
            raise ValueError(f"{self} cannot be stored")

    @property
    def layout(self) -> Layout:
        """The shape and type of what one row stores: its values."""
        return {"floats": ((self.width,), self.dtype)}

    @property
    def operations(self) -> int:
        """The arithmetic operations that decode one row."""
        return 0

    def decode(self, arrays: Mapping[str, Array]) -> Array:
        """Turn the arrays of n rows into (n, width) float32."""
        return to_float32(arrays["floats"])


@dataclass(frozen=True)
class Integers:
    """Quantised values of 2, 4 or 8 bits, the first in a byte's low bits, and a scale a group."""

    width: int
    bits: int
    groups: int = 1

    def __post_init__(self) -> None:
        counts = _valid_sizes(self.width, self.bits, self.groups)
        if not counts or self.bits not in (2, 4, 8) or self.width % self.groups:
            raise ValueError(f"{self} cannot be stored")

    @property
    def zero(self) -> float:
        """The zero point. With only four levels it lies between two, so none is spent on zero."""
        return 1.5 if self.bits == 2 else float(1 << self.bits - 1)

    @property
    def layout(self) -> Layout:
        """The shape and type of what one row stores: its packed codes and its scales."""
        packed = math.ceil(self.width * self.bits / 8)
        return {"codes": ((packed,), "uint8"), "scales": ((self.groups,), "float16")}

    @property
    def operations(self) -> int:
        """The arithmetic operations that decode one row."""
        return 2 * self.width

    def decode(self, arrays: Mapping[str, Array]) -> Array:
        """Turn the arrays of n rows into (n, width) float32."""
        return self.scaled(unpack(arrays["codes"], self.bits)[:, : self.width], arrays["scales"])

    def scaled(self, codes: Array, scales: Array) -> Array:
        """Dequantise (n, width) unpacked codes with their (n, groups) scales."""
        grouped = (to_float32(codes) - self.zero).reshape(
            -1, self.groups, self.width // self.groups
        )
        return (grouped * to_float32(scales)[:, :, None]).reshape(-1, self.width)


@dataclass(frozen=True)
class Train:
    """A tensor train of the row, padded with zeros to `shape`. `ranks` are the inner ones."""

    width: int
    shape: tuple[int, ...]
    ranks: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.ranks) != len(self.shape) - 1 or not _covers_row(self):
            raise ValueError(f"{self} cannot be stored")

    @property
    def layout(self) -> Layout:
        """The shape and type of what one row stores: a (rank, size, rank) core for each mode."""
        cores = zip((1, *self.ranks), self.shape, (*self.ranks, 1), strict=True)
        return {f"core{k}": (core, "float32") for k, core in enumerate(cores)}

    @property
    def operations(self) -> int:
        """The arithmetic operations that decode one row."""
        steps = enumerate(zip(self.ranks, (*self.ranks[1:], 1), strict=True), 2)
        return 2 * sum(math.prod(self.shape[:k]) * before * after for k, (before, after) in steps)

    def decode(self, arrays: Mapping[str, Array]) -> Array:
        """Contract the cores of n rows into (n, width) float32."""
        rows, count = arrays["core0"], len(arrays["core0"])
        for k, rank in enumerate(self.ranks, 1):
            rows = rows.reshape(count, -1, rank) @ arrays[f"core{k}"].reshape(count, rank, -1)
        return rows.reshape(count, -1)[:, : self.width]


@dataclass(frozen=True)
class Tucker:
    """A Tucker decomposition of the row: a core of shape `ranks` and a factor for each mode."""

    width: int
    shape: tuple[int, ...]
    ranks: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.ranks) != len(self.shape) or not _covers_row(self):
            raise ValueError(f"{self} cannot be stored")

    @property
    def layout(self) -> Layout:
        """The shape and type of what one row stores: (rank, size) factors, and the core."""
        factors = enumerate(zip(self.ranks, self.shape, strict=True))
        return {
            **{f"factor{k}": (factor, "float32") for k, factor in factors},
            "core": (self.ranks, "float32"),
        }

    @property
    def operations(self) -> int:
        """The arithmetic operations that decode one row."""
        modes = range(len(self.shape))
        return 2 * sum(math.prod((*self.shape[: k + 1], *self.ranks[k:])) for k in modes)

    def decode(self, arrays: Mapping[str, Array]) -> Array:
        """Multiply the cores of n rows with their factors, into (n, width) float32."""
        rows, count = arrays["core"], len(arrays["core"])
        # Each product turns the first mode into the last, so all end up in their order.
        for k, rank in enumerate(self.ranks):
            rows = rows.reshape(count, rank, -1).mT @ arrays[f"factor{k}"]
        return rows.reshape(count, -1)[:, : self.width]


def _valid_sizes(*numbers: object) -> bool:
    """Whether all are whole numbers from 1 to `MAX_WIDTH`."""
    whole = int | np.integer
    return all(isinstance(x, whole) and x is not True and 0 < x <= MAX_WIDTH for x in numbers)


def _covers_row(code: Train | Tucker) -> bool:
    """Whether the code's sizes are valid, and its shape holds a whole row."""
    return (
        _valid_sizes(code.width, *code.shape, *code.ranks) and math.prod(code.shape) >= code.width
    )


Code = Plain | Integers | Train | Tucker
Form = tuple[Code, ...]
"""The codes of a row's consecutive column ranges. Coordinates past the last one are zero."""
CODES: dict[str, type[Code]] = {
    "plain": Plain,
    "integers": Integers,
    "train": Train,
    "tucker": Tucker,
}
"""By their names in a card."""


def row_bytes(*form: Code) -> int:
    """The bytes that one row takes in these codes together."""
    layouts = (entry for code in form for entry in code.layout.values())
    return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in layouts)


def pack(codes: Array, bits: int) -> Array:
    """Pack a NumPy array of `bits`-wide codes into bytes along its last axis, padded with zeros."""
    each = 8 // bits
    codes = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % each)])
    packed = codes[..., ::each].copy()
    for place in range(1, each):
        packed |= codes[..., place::each] << bits * place
    return packed


def unpack(packed: Array, bits: int) -> Array:
    """Undo `pack` on an array or a tensor. The padding stays at the end of the last axis."""
    if bits == 8:
        return packed
    fields = [(packed >> shift) & (2**bits - 1) for shift in range(0, 8, bits)]
    return array_namespace(packed).stack(fields, -1).reshape(*packed.shape[:-1], -1)
