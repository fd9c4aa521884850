"""The forms in which a stretch of a row can be stored, and the way back from each.

Decoding uses only what NumPy and PyTorch have in common, so that it is written once for both.
"""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

MAX_WIDTH = 65_536

Array = Any
"""A NumPy array or a PyTorch tensor."""
Layout = dict[str, tuple[tuple[int, ...], str]]
"""The shape and the type of each array that one row stores."""


def array_namespace(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def to_float32(array: Array) -> Array:
    return array.astype(np.float32, copy=False) if array_namespace(array) is np else array.float()


@dataclass(frozen=True)
class Plain:
    width: int
    dtype: Literal["float32", "float16"] = "float32"

    def __post_init__(self) -> None:
        if not _valid_sizes(self.width) or self.dtype not in ("float32", "float16"):
            raise ValueError(f"{self} cannot be stored")

    @property
    def layout(self) -> Layout:
        return {"floats": ((self.width,), self.dtype)}

    @property
    def operations(self) -> int:
        """The arithmetic that it takes to decode one row."""
        return 0

    def decode(self, arrays: Mapping[str, Array]) -> Array:
        return to_float32(arrays["floats"])


@dataclass(frozen=True)
class Integers:
    """Whole numbers of 2, 4 or 8 bits, the first in a byte's low bits, and a scale a group."""

    width: int
    bits: int
    groups: int = 1

    def __post_init__(self) -> None:
        counts = _valid_sizes(self.width, self.bits, self.groups)
        if not counts or self.bits not in (2, 4, 8) or self.width % self.groups:
            raise ValueError(f"{self} cannot be stored")

    @property
    def zero(self) -> float:
        """With four levels, none is spent on zero."""
        return 1.5 if self.bits == 2 else float(1 << self.bits - 1)

    @property
    def layout(self) -> Layout:
        packed = math.ceil(self.width * self.bits / 8)
        return {"codes": ((packed,), "uint8"), "scales": ((self.groups,), "float16")}

    @property
    def operations(self) -> int:
        return 2 * self.width

    def decode(self, arrays: Mapping[str, Array]) -> Array:
        return self.scaled(unpack(arrays["codes"], self.bits)[:, : self.width], arrays["scales"])

    def scaled(self, codes: Array, scales: Array) -> Array:
        grouped = (to_float32(codes) - self.zero).reshape(
            -1, self.groups, self.width // self.groups
        )
        return (grouped * to_float32(scales)[:, :, None]).reshape(-1, self.width)


@dataclass(frozen=True)
class Train:
    """A tensor train of the row, filled up with zeros to `shape`. `ranks` are the inner ones."""

    width: int
    shape: tuple[int, ...]
    ranks: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.ranks) != len(self.shape) - 1 or not _covers_row(self):
            raise ValueError(f"{self} cannot be stored")

    @property
    def layout(self) -> Layout:
        cores = zip((1, *self.ranks), self.shape, (*self.ranks, 1), strict=True)
        return {f"core{k}": (core, "float32") for k, core in enumerate(cores)}

    @property
    def operations(self) -> int:
        steps = enumerate(zip(self.ranks, (*self.ranks[1:], 1), strict=True), 2)
        return 2 * sum(math.prod(self.shape[:k]) * before * after for k, (before, after) in steps)

    def decode(self, arrays: Mapping[str, Array]) -> Array:
        rows, count = arrays["core0"], len(arrays["core0"])
        for k, rank in enumerate(self.ranks, 1):
            rows = rows.reshape(count, -1, rank) @ arrays[f"core{k}"].reshape(count, rank, -1)
        return rows.reshape(count, -1)[:, : self.width]


@dataclass(frozen=True)
class Tucker:
    """A core of shape `ranks` and a factor for each mode of the row."""

    width: int
    shape: tuple[int, ...]
    ranks: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.ranks) != len(self.shape) or not _covers_row(self):
            raise ValueError(f"{self} cannot be stored")

    @property
    def layout(self) -> Layout:
        factors = enumerate(zip(self.ranks, self.shape, strict=True))
        return {
            **{f"factor{k}": (factor, "float32") for k, factor in factors},
            "core": (self.ranks, "float32"),
        }

    @property
    def operations(self) -> int:
        modes = range(len(self.shape))
        return 2 * sum(math.prod((*self.shape[: k + 1], *self.ranks[k:])) for k in modes)

    def decode(self, arrays: Mapping[str, Array]) -> Array:
        rows, count = arrays["core"], len(arrays["core"])
        # Each product turns the first mode into the last, so all end up in their order.
        for k, rank in enumerate(self.ranks):
            rows = rows.reshape(count, rank, -1).mT @ arrays[f"factor{k}"]
        return rows.reshape(count, -1)[:, : self.width]


def _valid_sizes(*numbers: object) -> bool:
    whole = int | np.integer
    return all(isinstance(x, whole) and x is not True and 0 < x <= MAX_WIDTH for x in numbers)


def _covers_row(code: Train | Tucker) -> bool:
    return (
        _valid_sizes(code.width, *code.shape, *code.ranks) and math.prod(code.shape) >= code.width
    )


Code = Plain | Integers | Train | Tucker
Form = tuple[Code, ...]
"""The codes of a row's stretches, from its first coordinate on. Those past the last are zero."""
CODES: dict[str, type[Code]] = {
    "plain": Plain,
    "integers": Integers,
    "train": Train,
    "tucker": Tucker,
}


def row_bytes(*form: Code) -> int:
    layouts = (entry for code in form for entry in code.layout.values())
    return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in layouts)


def pack(codes: Array, bits: int) -> Array:
    """Along the last axis of a NumPy array of bytes."""
    each = 8 // bits
    codes = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % each)])
    packed = codes[..., ::each].copy()
    for place in range(1, each):
        packed |= codes[..., place::each] << bits * place
    return packed


def unpack(packed: Array, bits: int) -> Array:
    if bits == 8:
        return packed
    fields = [(packed >> shift) & (2**bits - 1) for shift in range(0, 8, bits)]
    return array_namespace(packed).stack(fields, -1).reshape(*packed.shape[:-1], -1)
