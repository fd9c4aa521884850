"""The families of recognisers, and opening a model by its name, hub id or folder."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from auricle.asr import parakeet, whisper
from auricle.errors import ModelError
from auricle.models.checkpoints import Checkpoint, find_checkpoint
from auricle.options import Precision

if TYPE_CHECKING:
    from auricle.asr.protocol import Recogniser
    from auricle.runtime.encoders import Encoder


@dataclass(frozen=True)
class Family:
    """One architecture of recogniser."""

    title: str
    short_names: Mapping[str, str]
    """The hub id that each name for `--model` stands for."""
    open: Callable[[Checkpoint, Precision, str | None], "Recogniser"]
    """It takes the provider last, or None for the CPU."""
    revisions: Mapping[str, str] = field(default_factory=dict)
    """The commit that each of some hub ids is pinned to."""


FAMILIES = {
    "whisper": Family("Whisper", whisper.SHORT_NAMES, whisper.open_recogniser),
    "parakeet_tdt": Family(
        "Parakeet TDT", parakeet.SHORT_NAMES, parakeet.open_recogniser, parakeet.REVISIONS
    ),
}
"""By the `model_type` in a checkpoint's config.json."""


def short_names() -> dict[str, str]:
    """The hub id of every model that has a short name."""
    return {name: x for family in FAMILIES.values() for name, x in family.short_names.items()}


def find_model(model: str | os.PathLike[str], advice: str | None = None) -> Checkpoint:
    """The checkpoint of a short name, a hub id or a folder, downloaded if it is not on disk."""
    revisions = {name: x for family in FAMILIES.values() for name, x in family.revisions.items()}
    return find_checkpoint(model, short_names(), revisions, advice)


def open_recogniser(
    model: str | os.PathLike[str],
    precision: Precision = "int8",
    provider: str | None = None,
    advice: str | None = None,
) -> "Recogniser":
    """Find a model and open it with its family's code, which converts it on first use."""
    checkpoint = find_model(model, advice)
    model_type = str(checkpoint.json("config.json").get("model_type"))
    if model_type not in FAMILIES:
        known = " or ".join(family.title for family in FAMILIES.values())
        raise ModelError(f"{checkpoint.folder / 'config.json'}: a {model_type} model, not {known}")
    return FAMILIES[model_type].open(checkpoint, precision, provider)


def open_trained_on(named: Mapping[str, str], network: str) -> "Recogniser":
    """The recogniser whose encoder the card of `network` names, checked against its hash."""
    recogniser = open_recogniser(named["model"])
    if recogniser.encoder is None or recogniser.encoder.weights_hash != named["hash"]:
        raise ModelError(f"{named['model']} lacks the weights that {network} was trained on")
    return recogniser


def open_encoder(named: Mapping[str, str], network: str) -> "Encoder":
    """The encoder of `open_trained_on`."""
    encoder = open_trained_on(named, network).encoder
    assert encoder is not None
    return encoder
