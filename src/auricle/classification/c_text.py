"""What the C files of tiny classifiers and detectors share: sizes, tables and their text."""

import textwrap
from collections.abc import Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auricle.audio.spectra import mel_filters
from auricle.classification.features import (
    BANDS,
    FFT,
    FRAME,
    GROUP,
    HOP,
    PATCH_BANDS,
    PATCH_STRIDE,
    PATCHES,
)

_TYPES = {"float32": "float", "int8": "int8_t", "int16": "int16_t"}

Arrays = Mapping[str, NDArray[Any]]


def filled(
    template: str,
    cost: Mapping[str, int],
    labels: Sequence[str],
    sizes: Mapping[str, int],
    constants: Sequence[str],
    **more: object,
) -> str:
    """The text of a C file of this package, with its blanks filled in."""
    return Template((files(__package__) / template).read_text(encoding="utf-8")).substitute(
        bytes=cost["c_constant_bytes"],
        memory=cost["c_state_bytes"],
        operations=cost["c_multiply_adds_per_second"],
        classes=len(labels),
        fft=FFT,
        frame=FRAME,
        sizes=",\n    ".join(f"{name} = {size}" for name, size in sizes.items()),
        labels=", ".join(map(_string, labels)),
        constants="\n".join(constants),
        **more,
    )


def sizes(weights: Arrays) -> dict[str, int]:
    """Those of the front end, the stem and the blocks' feed-forward parts."""
    return {
        **{"FRAME": FRAME, "HOP": HOP, "FFT": FFT, "BANDS": BANDS, "GROUP": GROUP},
        **{"PATCH_BANDS": PATCH_BANDS, "PATCH_STRIDE": PATCH_STRIDE, "PATCHES": PATCHES},
        "FILTERS": len(weights["patch.bias"]),
        "WIDTH": len(weights["stem.bias"]),
        "INNER": len(weights["blocks.0.first.bias"]),
        "BLOCKS": sum(name.endswith(".first.bias") for name in weights),
    }


def front_end_tables() -> dict[str, NDArray[Any]]:
    """A quarter of a cosine, and the mel filters without their zeros."""
    filters = mel_filters(BANDS, FFT)
    used = [np.flatnonzero(row) for row in filters]
    return {
        "cosines": np.cos(2 * np.pi * np.arange(FFT // 4 + 1) / FFT).astype(np.float32),
        "mel_starts": np.array([bins[0] for bins in used], np.int16),
        "mel_ends": np.array([bins[-1] + 1 for bins in used], np.int16),
        "mel_weights": filters[filters > 0],
    }


def array(name: str, values: NDArray[Any], *, fixed_point: bool = False) -> str:
    """A constant array. With `fixed_point`, floats go through the file's macro N."""
    if not np.isfinite(values).all():
        raise ValueError(f"{name} is not finite")
    kind, form = _TYPES[values.dtype.name], "{}"
    if kind == "float":
        kind, form = ("number", "N({:.8e})") if fixed_point else (kind, "{:.8e}f")
    items = ", ".join(map(form.format, values.flat))
    body = textwrap.fill(
        items, 100, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
    )
    return f"static const {kind} {name}[{values.size}] = {{\n{body}\n}};"


def _string(text: str) -> str:
    """A C string literal. All but letters, digits and spaces is in octal, so it stays text."""
    encoded = (bytes([byte]) for byte in text.encode("utf-8", "replace"))
    return (
        '"'
        + "".join(x.decode() if x.isalnum() or x in b" -_" else f"\\{x[0]:03o}" for x in encoded)
        + '"'
    )
