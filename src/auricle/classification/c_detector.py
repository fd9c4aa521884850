"""A detector as one C99 file. The code is in detector.c; this fills in the rest."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auricle.audio.spectra import SAMPLE_RATE
from auricle.classification import c_text, events
from auricle.classification.c_text import Arrays
from auricle.classification.features import (
    BANDS,
    FFT,
    FRAME,
    GROUP,
    HOP,
    PATCH_BANDS,
    PATCHES,
    WINDOW,
)
from auricle.models.cards import Card
from auricle.models.exported_weights import SCALES, VALUES

# What detector.c multiplies the samples and the mel filters by, and divides each power by.
_SAMPLE_GAIN, _FILTER_GAIN, _POWER_DIVISOR = 64 * 32768, 64, 65536


def footprint(weights: Arrays) -> dict[str, int]:
    """The C file's bytes of constants and of state, and its multiply-adds for a second of audio."""
    sizes, classes, tables = _sizes(weights), len(weights["classifier.bias"]), _tables()
    rows = sizes["CONTEXT"] + sizes["BLOCKS"]
    numbers = rows * sizes["WIDTH"] + FFT + GROUP * BANDS + events.SMOOTHING * classes
    # The transform has half the length, and one more pass; a butterfly has four products.
    for_frame = FRAME + FFT * int(math.log2(FFT)) + 3 * len(tables["mel_weights"]) + 6 * BANDS
    for_stem = PATCHES * sizes["FILTERS"] * (GROUP * PATCH_BANDS + sizes["WIDTH"])
    for_blocks = sizes["BLOCKS"] * sizes["WIDTH"] * (sizes["TAPS"] + 2 * sizes["INNER"])
    for_step = GROUP * for_frame + for_stem + for_blocks + classes * sizes["WIDTH"]
    return {
        "c_constant_bytes": sum(x.nbytes for x in [*weights.values(), *tables.values()])
        + 2 * classes,
        "c_state_bytes": 4 * numbers + 2 * FRAME + 4 * 4,
        "c_multiply_adds_per_second": for_step * SAMPLE_RATE // (GROUP * HOP),
    }


def source(weights: Arrays, card: Card) -> str:
    """The file's text."""
    sizes, fitted = _sizes(weights), events.Calibration.of(card)
    tables = {**_tables(), "lengths": np.array(fitted.lengths, np.int16)}
    constants = [c_text.array(name, values, fixed_point=True) for name, values in tables.items()]

    def array(name: str, factor: int = 1) -> str:
        c_name = name.replace(".", "_")
        constants.append(c_text.array(c_name, weights[name] * factor, fixed_point=True))
        return c_name

    def dense(name: str) -> str:
        values = f"{name}.weight{VALUES}"
        parts = [array(values), array(f"{name}.weight{SCALES}", 128), array(f"{name}.bias")]
        return f"{{{', '.join(map(str, [*weights[values].shape, *parts]))}}}"

    layers = [f"static const Dense {x} = {dense(x)};" for x in ("patch", "stem", "classifier")]
    layers.append("static const Block blocks[] = {")
    for block in (f"blocks.{number}" for number in range(sizes["BLOCKS"])):
        parts = [
            array(f"{block}.depthwise.weight"),
            dense(f"{block}.first"),
            dense(f"{block}.second"),
        ]
        layers.append("    {" + ",\n     ".join(parts) + "},")
    floor = events.NOISE_FLOOR * _SAMPLE_GAIN**2 * FFT * _FILTER_GAIN / _POWER_DIVISOR
    return c_text.filled(
        "detector.c",
        footprint(weights),
        card.classes,
        sizes | {"DELAY": fitted.delay},
        [*constants, "", *layers, "};"],
        threshold=fitted.threshold,
        rows=sizes["CONTEXT"] + sizes["BLOCKS"],
        width=sizes["WIDTH"],
        step=GROUP * BANDS,
        smoothing=events.SMOOTHING,
        floor=floor,
        slope=1 / events.SPREAD,
        offset=math.log(floor) / events.SPREAD + events.CENTRE,
        silence=-events.CENTRE,
    )


def _sizes(weights: Arrays) -> dict[str, int]:
    sizes, taps = c_text.sizes(weights), weights["blocks.0.depthwise.weight"].shape[3]
    return sizes | {
        "TAPS": taps,
        "CONTEXT": (taps - 1) * sum(range(sizes["BLOCKS"] + 1)),
        "SMOOTHING": events.SMOOTHING,
        "PAUSE": events.PAUSE,
        "TAIL": events.TAIL,
        "STEP_MILLISECONDS": round(1000 * events.STEP_SECONDS),
    }


def _tables() -> dict[str, NDArray[Any]]:
    tables = c_text.front_end_tables()
    return tables | {
        "half_window": WINDOW[: FRAME // 2],
        "mel_weights": tables["mel_weights"] * _FILTER_GAIN,
    }
