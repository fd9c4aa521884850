"""Running a converted Parakeet: the encoder piece by piece, the transducer step by step."""

from dataclasses import dataclass
from pathlib import Path

from auricle.asr.parakeet.config import FRAME_SECONDS, SUBSAMPLING, ParakeetConfig
from auricle.asr.parakeet.features import HOP, features
from auricle.base import heap
from auricle.base.arrays import Floats, Ints
from auricle.errors import ModelError
from auricle.models.checkpoints import Checkpoint
from auricle.options import Precision
from auricle.runtime.converted import ConvertedModel, OnPart
from auricle.runtime.workers import Job

# Raise this when the graphs change, so that cached ones are built again.
_GRAPH_VERSION = 3


@dataclass(frozen=True)
class ParakeetOutput:
    """One pass of the encoder, with a frame every 80 ms."""

    encoder: "Parakeet"
    states: Floats
    """(frames, width): what the joint network reads."""
    layers: Floats
    """(7, frames, width): the output of seven of the layers."""

    @property
    def early(self) -> Floats:
        """Never given: the speaker network is made for Whisper's finer frames."""
        raise ModelError("a speaker network needs the encoder of a Whisper, not of Parakeet")


class Parakeet:
    """A checkpoint, converted on first use."""

    window_seconds = 30.0
    layer_frame_seconds = FRAME_SECONDS

    def __init__(
        self, checkpoint: Checkpoint, precision: Precision = "int8", provider: str | None = None
    ) -> None:
        self.checkpoint, self.config = checkpoint, ParakeetConfig.read(checkpoint)

        def convert(folder: Path, on_part: OnPart) -> None:
            from auricle.asr.parakeet.graphs import write_graphs  # It imports onnx, which is slow.

            write_graphs(checkpoint, self.config, precision == "int8", folder, on_part)

        key = (_GRAPH_VERSION, self.config)
        self.graphs = ConvertedModel("parakeet", checkpoint, precision, provider, key, convert)

    @property
    def weights_hash(self) -> str:
        """SHA-256 of the encoder's weights."""
        return self.graphs.encoder_hash

    def run(self, samples: Floats, job: Job, *, padded: bool = True) -> ParakeetOutput:
        """Encode up to 30 s at 16 kHz. Parakeet never needs them `padded`."""
        heap.trim()
        mel = features(samples, self.config.mel_bands)
        return ParakeetOutput(self, *self.graphs.run("encoder", job, features=mel))

    def frame_count(self, samples: int) -> int:
        """How many frames `run` gives for so many samples."""
        return -(-(samples // HOP) // SUBSAMPLING)

    def step(self, job: Job, tokens: Ints, states: Floats, frames: Floats) -> list[Floats]:
        """One step of each row, as the search's `Step` describes it."""
        return self.graphs.run("step", job, tokens=tokens, state=states, frames=frames)
