"""Running a converted Parakeet: the encoder piece by piece, the transducer step by step."""

from pathlib import Path

from auricle.asr.parakeet.config import SUBSAMPLING, ParakeetConfig
from auricle.asr.parakeet.features import HOP, features
from auricle.base import heap
from auricle.base.arrays import Floats, Ints
from auricle.models.checkpoints import Checkpoint
from auricle.options import Precision
from auricle.runtime.converted import ConvertedModel, OnPart
from auricle.runtime.workers import Job

# Raise this when the graphs change, so that cached ones are built again.
_GRAPH_VERSION = 2


class Parakeet:
    """A checkpoint, converted on first use."""

    def __init__(
        self, checkpoint: Checkpoint, precision: Precision = "int8", provider: str | None = None
    ) -> None:
        self.checkpoint, self.config = checkpoint, ParakeetConfig.read(checkpoint)

        def convert(folder: Path, on_part: OnPart) -> None:
            from auricle.asr.parakeet.graphs import write_graphs  # It imports onnx, which is slow.

            write_graphs(checkpoint, self.config, precision == "int8", folder, on_part)

        key = (_GRAPH_VERSION, self.config)
        self.graphs = ConvertedModel("parakeet", checkpoint, precision, provider, key, convert)

    def encode(self, samples: Floats, job: Job) -> Floats:
        """(frames, width) for up to 30 s at 16 kHz: what the joint network reads, every 80 ms."""
        heap.trim()
        mel = features(samples, self.config.mel_bands)
        return self.graphs.run("encoder", job, features=mel)[0]

    def frame_count(self, samples: int) -> int:
        """How many frames `encode` gives for so many samples."""
        return -(-(samples // HOP) // SUBSAMPLING)

    def step(self, job: Job, tokens: Ints, states: Floats, frames: Floats) -> list[Floats]:
        """One step of each row, as the search's `Step` describes it."""
        return self.graphs.run("step", job, tokens=tokens, state=states, frames=frames)
