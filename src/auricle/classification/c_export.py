"""A tiny model and its front end as one C99 file. The code is in tiny.c; this fills in the rest."""

import os
import textwrap
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auricle.audio.spectra import SAMPLE_RATE, mel_filters
from auricle.base.files import write_text
from auricle.base.ownership import publishing
from auricle.classification.features import BANDS, FFT, FLOOR, FRAME, GROUP, HOP, WINDOW
from auricle.classification.pieces import PIECE_FRAMES
from auricle.errors import ModelError
from auricle.models.cards import GRAPH_FILE, Card, model_folder
from auricle.models.exported_weights import SCALES, VALUES, stored_weights

PATCH_BANDS, PATCH_STRIDE = 6, 2
"""The mel bands that a tiny model's first filters span, and the step from one patch to the next."""
PATCHES = (BANDS - PATCH_BANDS) // PATCH_STRIDE + 1
_TYPES = {"float32": "float", "int8": "int8_t", "int16": "int16_t"}

Arrays = Mapping[str, NDArray[Any]]


def write_c(model: str | os.PathLike[str], path: str | os.PathLike[str]) -> None:
    """Write a tiny model as a C file. `model` is its folder, or "tiny-emotion"."""
    folder = model_folder(model)
    card, weights = Card.load(folder, "tiny"), stored_weights(folder / GRAPH_FILE)
    try:
        text = _source(weights, card.classes)
    except (KeyError, ValueError, IndexError) as error:
        raise ModelError(f"{folder}: not a whole tiny model: {error}") from error
    with publishing(Path(path).parent) as stage:
        write_text(stage / Path(path).name, text)


def footprint(weights: Arrays) -> dict[str, int]:
    """The C file's bytes of constants and of state, and its multiply-adds for a second of audio.

    Its code and under a kilobyte of stack come on top.
    """
    sizes, classes = _sizes(weights), len(weights["classifier.bias"])
    floats = PIECE_FRAMES // GROUP * _row(sizes) + 2 * FFT + classes + 1
    # A butterfly has four products, a filter's bin three, and a norm about four for each value.
    for_frame = FRAME + 2 * FFT * int(np.log2(FFT)) + 3 * len(_tables()["mel_weights"])
    for_block = sizes["WIDTH"] * (sizes["KERNEL"] + 2 * sizes["INNER"] + 4)
    for_stem = PATCHES * sizes["FILTERS"] * (GROUP * PATCH_BANDS + sizes["WIDTH"])
    for_step = GROUP * for_frame + for_stem + sizes["BLOCKS"] * for_block + 5 * sizes["WIDTH"]
    return {
        "c_constant_bytes": sum(x.nbytes for x in [*weights.values(), *_tables().values()]),
        "c_state_bytes": 4 * floats + 2 * FRAME + 2 * 4,
        "c_multiply_adds_per_second": for_step * SAMPLE_RATE // (GROUP * HOP),
    }


def _source(weights: Arrays, labels: list[str]) -> str:
    sizes, constants = _sizes(weights), [_array(*item) for item in _tables().items()]
    if len(labels) != len(weights["classifier.bias"]):
        raise ValueError("its card does not name its classes")

    def array(name: str, c_name: str = "") -> str:
        constants.append(_array(c_name := c_name or name.replace(".", "_"), weights[name]))
        return c_name

    def pair(name: str) -> str:
        return f"{{{array(f'{name}.weight')}, {array(f'{name}.bias')}}}"

    def dense(name: str) -> str:
        parts = [array(f"{name}.{part}") for part in (f"weight{VALUES}", f"weight{SCALES}", "bias")]
        return f"{{{', '.join(map(str, [*weights[f'{name}.weight{VALUES}'].shape, *parts]))}}}"

    for name, c_name in (("mean", "band_mean"), ("deviation", "band_deviation"), ("sharpness", "")):
        array(name, c_name)
    layers = [f"static const Dense {x} = {dense(x)};" for x in ("patch", "stem", "classifier")]
    layers += [f"static const Pair last_norm = {pair('norm')};", "static const Block blocks[] = {"]
    for block in (f"blocks.{number}" for number in range(sizes["BLOCKS"])):
        parts = [pair(f"{block}.depthwise"), pair(f"{block}.norm")]
        parts += [dense(f"{block}.first"), dense(f"{block}.second")]
        layers.append("    {" + ",\n     ".join(parts) + "},")
    cost = footprint(weights)
    return Template((files(__package__) / "tiny.c").read_text(encoding="utf-8")).substitute(
        bytes=cost["c_constant_bytes"],
        memory=cost["c_state_bytes"],
        operations=cost["c_multiply_adds_per_second"],
        steps=PIECE_FRAMES // GROUP,
        classes=len(labels),
        row=_row(sizes),
        fft=FFT,
        frame=FRAME,
        sizes=",\n    ".join(f"{name} = {size}" for name, size in sizes.items()),
        labels=", ".join(map(_string, labels)),
        constants="\n".join([*constants, "", *layers, "};"]),
    )


def _sizes(weights: Arrays) -> dict[str, int]:
    return {
        **{"FRAME": FRAME, "HOP": HOP, "FFT": FFT, "BANDS": BANDS, "GROUP": GROUP},
        **{"PATCH_BANDS": PATCH_BANDS, "PATCH_STRIDE": PATCH_STRIDE, "PATCHES": PATCHES},
        "FILTERS": len(weights["patch.bias"]),
        "WIDTH": len(weights["stem.bias"]),
        "INNER": len(weights["blocks.0.first.bias"]),
        "KERNEL": weights["blocks.0.depthwise.weight"].shape[2],
        "BLOCKS": sum(name.endswith(".first.bias") for name in weights),
    }


def _row(sizes: Mapping[str, int]) -> int:
    return max(GROUP * BANDS, 2 * sizes["WIDTH"])


def _tables() -> Arrays:
    filters = mel_filters(BANDS, FFT)
    used = [np.flatnonzero(row) for row in filters]
    return {
        "half_window": WINDOW[: FRAME // 2] / np.float32(32768),
        "cosines": np.cos(2 * np.pi * np.arange(FFT // 4 + 1) / FFT).astype(np.float32),
        "mel_starts": np.array([bins[0] for bins in used], np.int16),
        "mel_ends": np.array([bins[-1] + 1 for bins in used], np.int16),
        "mel_weights": filters[filters > 0],
        "power_floor": np.array([FLOOR], np.float32),
    }


def _array(name: str, values: NDArray[Any]) -> str:
    if not np.isfinite(values).all():
        raise ValueError(f"{name} is not finite")
    items = ", ".join(f"{x:.8e}f" if values.dtype.kind == "f" else str(x) for x in values.flat)
    body = textwrap.fill(
        items, 100, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
    )
    return f"static const {_TYPES[values.dtype.name]} {name}[{values.size}] = {{\n{body}\n}};"


def _string(text: str) -> str:
    """A C string literal. All but letters, digits and spaces is in octal, so it stays text."""
    encoded = (bytes([byte]) for byte in text.encode("utf-8", "replace"))
    return (
        '"'
        + "".join(x.decode() if x.isalnum() or x in b" -_" else f"\\{x[0]:03o}" for x in encoded)
        + '"'
    )
