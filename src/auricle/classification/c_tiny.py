"""A tiny model and its front end as one C99 file. The code is in tiny.c; this fills in the rest."""

from collections.abc import Mapping

import numpy as np

from auricle.audio.spectra import SAMPLE_RATE
from auricle.classification import c_text
from auricle.classification.c_text import Arrays
from auricle.classification.features import (
    BANDS,
    FFT,
    FLOOR,
    FRAME,
    GROUP,
    HOP,
    PATCH_BANDS,
    PATCHES,
    WINDOW,
)
from auricle.classification.pieces import PIECE_FRAMES
from auricle.models.cards import Card
from auricle.models.exported_weights import SCALES, VALUES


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


def source(weights: Arrays, card: Card) -> str:
    """The file's text."""
    sizes, constants = _sizes(weights), [c_text.array(*item) for item in _tables().items()]

    def array(name: str, c_name: str = "") -> str:
        constants.append(c_text.array(c_name := c_name or name.replace(".", "_"), weights[name]))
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
    return c_text.filled(
        "tiny.c",
        footprint(weights),
        card.classes,
        sizes,
        [*constants, "", *layers, "};"],
        steps=PIECE_FRAMES // GROUP,
        row=_row(sizes),
    )


def _sizes(weights: Arrays) -> dict[str, int]:
    return c_text.sizes(weights) | {"KERNEL": weights["blocks.0.depthwise.weight"].shape[2]}


def _row(sizes: Mapping[str, int]) -> int:
    return max(GROUP * BANDS, 2 * sizes["WIDTH"])


def _tables() -> Arrays:
    return c_text.front_end_tables() | {
        "half_window": WINDOW[: FRAME // 2] / np.float32(32768),
        "power_floor": np.array([FLOOR], np.float32),
    }
