"""Transcribing with the checkpoint of a finished run."""

import os
from pathlib import Path

import torch
from torch import nn

from auricle.audio.recording import Source, read_audio, source_name
from auricle.audio.spectra import SAMPLE_RATE
from auricle.errors import AudioError
from auricle.lab.checkpoints import read_checkpoint
from auricle.lab.recipe import checked
from auricle.lab.tasks.recogniser.data import (
    MAX_SECONDS,
    detokenize,
    features_of,
)
from auricle.lab.tasks.recogniser.task import RecogniserSettings
from auricle.models.cards import Card
from auricle.nn.joint_search import joint_search

TASK = "recogniser"


class TrainedRecogniser:
    """The recogniser in a finished run's best checkpoint, with the decoder that ONNX lacks."""

    def __init__(self, run: str | os.PathLike[str]) -> None:
        self._units = Card.load(Path(run, "model"), TASK).classes
        checkpoint = read_checkpoint(Path(run, "best.ckpt"))
        self.settings = checked(RecogniserSettings, checkpoint["run"]["settings"], str(run))
        self.network = self.settings.network(len(self._units)).eval()
        nn.ModuleDict({"network": self.network}).load_state_dict(checkpoint["state_dict"])

    @torch.no_grad()
    def transcribe(self, source: Source, *, sample_rate: int | None = None) -> str:
        """The text of one utterance of at most 120 s, by joint CTC/attention search."""
        if len(samples := read_audio(source, sample_rate=sample_rate)) > MAX_SECONDS * SAMPLE_RATE:
            raise AudioError(f"{source_name(source)}: longer than the limit of {MAX_SECONDS} s")
        states = self.network.encode(torch.from_numpy(features_of(samples))[None]).states[0]
        tokens = joint_search(self.network, states, self.settings.beam, self.settings.ctc_weight)
        return detokenize(tokens, self._units)
