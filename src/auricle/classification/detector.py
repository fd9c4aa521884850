"""Listening for events, in a recording or in live audio."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from auricle.audio.recording import Source, as_mono, open_recording
from auricle.audio.resampling import resample
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats, log_softmax
from auricle.classification.events import (
    DETECTOR,
    STEP_SECONDS,
    TAIL,
    Calibration,
    Event,
    Trigger,
    steps_of,
)
from auricle.classification.features import BANDS, FRAME, GROUP, HOP, band_powers
from auricle.errors import ModelError, OptionError
from auricle.models.cards import GRAPH_FILE, Card, model_folder
from auricle.runtime.sessions import Session

_STEP, _OVERLAP = GROUP * HOP, FRAME - HOP
_MOST_STEPS = 250


class Detector:
    """Finds the sounds that `auricle train detector` taught the model in the folder `model`.

    `threshold` takes the place of its card's. A higher one misses more, with fewer false alarms.
    """

    def __init__(self, model: str | os.PathLike[str], *, threshold: float | None = None) -> None:
        card = Card.load(folder := model_folder(model), DETECTOR)
        self._classes, self._fitted = card.classes, Calibration.of(card)
        if threshold is not None and not 0 < threshold <= 1:
            raise OptionError(f"threshold must be over 0 and at most 1, not {threshold}")
        self.threshold = threshold or self._fitted.threshold
        self._session = Session(folder / GRAPH_FILE)
        silence = np.zeros((GROUP * (self._fitted.context + 2), BANDS), np.float32)
        if list(self._session.input_shapes) != ["input"] or self._logits(
            steps_of(silence)
        ).shape != (2, len(card.classes)):
            raise ModelError(f"{folder}: its card is not that of its graph")

    @property
    def labels(self) -> list[str]:
        """The labels that its events can have."""
        return self._classes[1:]

    def events(
        self, source: Source, *, sample_rate: int | None = None, track: int | None = None
    ) -> Iterator[Event]:
        """The events in a recording of any length."""
        with open_recording(source, sample_rate=sample_rate, track=track) as recording:
            yield from self._follow(recording)

    def listen(
        self, blocks: Iterable[Floats], *, sample_rate: int = SAMPLE_RATE
    ) -> Iterator[Event]:
        """The events in live audio, each before the next block of samples is asked for."""
        mono = (as_mono(block, sample_rate) for block in blocks)
        return self._follow(
            mono if sample_rate == SAMPLE_RATE else resample(mono, sample_rate, SAMPLE_RATE)
        )

    def _follow(self, blocks: Iterable[Floats]) -> Iterator[Event]:
        fitted, trigger = self._fitted, Trigger(self.threshold, len(self._classes))
        window = steps_of(np.zeros((GROUP * fitted.context, BANDS), np.float32))
        for steps in _steps(blocks):
            window = np.concatenate([window[len(window) - fitted.context :], steps])
            for step, label, probability in trigger.fired(
                np.exp(log_softmax(self._logits(window)))
            ):
                end = step + 1 - fitted.delay
                times = (
                    round(max(x, 0) * STEP_SECONDS, 2) for x in (end - fitted.lengths[label], end)
                )
                yield Event(self._classes[label], next(times), next(times), round(probability, 4))

    def _logits(self, steps: Floats) -> Floats:
        logits: Floats = self._session.run(input=steps[None])[0][0]
        return logits


def _steps(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The whole steps of 16 kHz blocks as soon as they have come, and then some of silence."""
    held = np.zeros(0, np.float32)
    for block in chain(blocks, [np.zeros(TAIL * _STEP, np.float32)]):
        held = np.concatenate([held, block])
        while (count := min((len(held) - _OVERLAP) // _STEP, _MOST_STEPS)) > 0:
            yield steps_of(band_powers(held[: count * _STEP + _OVERLAP]))
            held = held[count * _STEP :]
