"""The encoder of a recogniser, for the tasks that train on its frozen layers."""

from typing import NamedTuple

from auricle.asr.protocol import Recogniser
from auricle.asr.registry import open_recogniser
from auricle.errors import ModelError
from auricle.runtime.encoders import Encoder


class FrozenEncoder(NamedTuple):
    """An encoder, the name under which its outputs are cached, and its recogniser."""

    encoder: Encoder
    fingerprint: str
    recogniser: Recogniser


def open_frozen(model: str) -> FrozenEncoder:
    """Open the encoder of a short name, a hub id or a folder, in the runtime's precision."""
    recogniser = open_recogniser(model)
    if recogniser.encoder is None:
        raise ModelError(f"{model}: its encoder's layers cannot be read")
    return FrozenEncoder(recogniser.encoder, recogniser.fingerprint, recogniser)
