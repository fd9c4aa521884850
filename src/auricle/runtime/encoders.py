"""A speech encoder, as the networks that were trained on its frozen layers see it.

Such a network names the encoder in its card. If the recogniser's is that one, it runs only once
for each window.
"""

from collections.abc import Iterable
from typing import Protocol

from auricle.base.arrays import Floats
from auricle.runtime.workers import Job


class Encoder(Protocol):
    """An encoder whose inner layers can be read."""

    window_seconds: float
    """The longest input."""
    layer_frame_seconds: float
    """The time from one frame of `EncoderOutput.layers` to the next."""

    @property
    def weights_hash(self) -> str:
        """SHA-256 of the weights, by which a card names the encoder."""

    def run(self, samples: Floats, job: Job, *, padded: bool = True) -> "EncoderOutput":
        """Encode 16 kHz samples. Unless they are `padded` to a whole window, it costs less."""


class EncoderOutput(Protocol):
    """One pass over a window. It goes no deeper than what is read of it."""

    @property
    def encoder(self) -> Encoder:
        """The encoder that makes it."""

    @property
    def early(self) -> Floats:
        """(frames, features): what the layers up to the first give, without the positions."""

    @property
    def layers(self) -> Floats:
        """(layers, frames, width): what a head reads, from the first layers to the last."""


def output_of(encoder: Encoder, shared: Iterable[EncoderOutput]) -> EncoderOutput | None:
    """The pass of `encoder` among those that other stages have begun on a window, if any."""
    return next((output for output in shared if output.encoder is encoder), None)
