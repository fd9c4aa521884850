"""Spans, words and a diarizer that need no model."""

from types import SimpleNamespace

import numpy as np

from auricle import Word
from auricle.base.arrays import unit
from auricle.diarization.calibration import Calibration, read_calibration
from auricle.diarization.diarizer import ClusteringDiarizer
from auricle.diarization.spans import Span
from auricle.diarization.turns import span_turns

CALIBRATION = read_calibration(Calibration, "timbre", None)
DIARIZER = ClusteringDiarizer(
    SimpleNamespace(turns=span_turns), SimpleNamespace(calibration=CALIBRATION)
)


def span(start, vector, count=25, **fields):
    """Steps of 80 ms, in windows of 30 s."""
    times = start + 0.08 * (np.arange(count)[:, None] + [0, 1])
    fields = {"overlapped": np.zeros(count, bool), "window_start": start // 30} | fields
    return Span(times, vector=vector, **fields)


def talk(voices, count, seed=0):
    """Spans of 2 s around unrelated voices, with the truth."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(count) % voices)
    vectors = unit(rng.normal(size=(voices, 128))[truth] + 0.7 * rng.normal(size=(count, 128)))
    return [span(2.0 * i, vector) for i, vector in enumerate(vectors)], truth


def spoken(text, pace=0.25, start=0):
    return [
        Word(f" {word}", start + i * pace, start + (i + 1) * pace)
        for i, word in enumerate(text.split())
    ]
