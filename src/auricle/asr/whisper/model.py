"""Running a converted Whisper: the encoder window by window, the decoder token by token."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from auricle.asr.whisper.config import (
    COARSE_FRAMES,
    ENCODER_FRAMES,
    LAYER_FRAME_SAMPLES,
    WINDOW_SAMPLES,
    WINDOW_SECONDS,
    WhisperConfig,
)
from auricle.asr.whisper.states import step_inputs
from auricle.asr.whisper.token_table import read_rows
from auricle.audio.spectra import SAMPLE_RATE, log_mel
from auricle.base import heap
from auricle.base.arrays import Floats, Ints, serial_blas
from auricle.models.checkpoints import Checkpoint
from auricle.models.tables.folder import input_table, read_tables
from auricle.models.tables.table import Table
from auricle.options import Precision
from auricle.runtime.converted import ConvertedModel, OnPart
from auricle.runtime.workers import Job

# Raise this when the graphs change, so that cached ones are built again.
_GRAPH_VERSION = 7
_FRAME_SAMPLES = WINDOW_SAMPLES // ENCODER_FRAMES
# So many frames of the padding at each of its ends are all encoded.
_WHOLE_PADDING = 24


class Whisper:
    """A checkpoint, converted on first use. Each graph is opened only when it is needed."""

    window_seconds = WINDOW_SECONDS
    layer_frame_seconds = LAYER_FRAME_SAMPLES / SAMPLE_RATE

    def __init__(
        self, checkpoint: Checkpoint, precision: Precision = "int8", provider: str | None = None
    ) -> None:
        self.checkpoint = checkpoint
        self.config = WhisperConfig.read(self.checkpoint)
        self.int8 = int8 = precision == "int8"

        def convert(folder: Path, on_part: OnPart) -> None:
            from auricle.asr.whisper.graphs import write_graphs  # It imports onnx, which is slow.

            write_graphs(checkpoint, self.config, int8, folder, on_part)

        key = (_GRAPH_VERSION, self.config)
        self.graphs = ConvertedModel("whisper", checkpoint, precision, provider, key, convert)
        """`front`, `back` and `step`."""

    @property
    def weights_hash(self) -> str:
        """SHA-256 of the encoder's weights."""
        return self.graphs.encoder_hash

    @cached_property
    def _table(self) -> Table | None:
        return input_table(read_tables(self.checkpoint))

    def embedded(self, tokens: Ints) -> Floats:
        """(rows, new, width): the input table's rows for (rows, new) tokens."""
        if self._table is None:
            rows = read_rows(self.graphs.folder, tokens.ravel(), self.config.width, self.int8)
        else:
            with serial_blas():
                rows = self._table.rows(tokens.ravel())
        return rows.reshape(*tokens.shape, -1)

    def run(self, samples: Floats, job: Job, *, padded: bool = True) -> "WhisperOutput":
        """Encode up to 30 s at 16 kHz. Only the decoder needs them `padded` to that length.

        In int8, one frame of the padding stands for four. That hardly changes the words.
        """
        heap.trim()
        frames = max(-(-len(samples) // LAYER_FRAME_SAMPLES), 1) * COARSE_FRAMES
        places = np.arange(ENCODER_FRAMES if padded else frames)
        if self.int8:
            is_whole = (places < frames + _WHOLE_PADDING) | (places >= len(places) - _WHOLE_PADDING)
            places = places[is_whole | ((places + 1) % COARSE_FRAMES == 0)]
        mel = log_mel(samples, self.config.mel_bands, len(places) * _FRAME_SAMPLES)
        return WhisperOutput(self, mel, places, job)


class WhisperOutput:
    """One pass of the encoder. The layers after the first run when `states` or `layers` is read.

    The `mel` frames stand at these `places`, and each also for the places left out before it.
    """

    def __init__(self, encoder: Whisper, mel: Floats, places: Ints, job: Job) -> None:
        self.encoder, self._job = encoder, job
        spread = places.searchsorted(np.arange(places[-1] + 1))
        self._frames = {"places": places[None], "spread": spread}
        front: list[Floats] = encoder.graphs.run("front", job, mel=mel[None], **self._frames)
        self._hidden, self._convolved = front[0], front[2]
        self.early = front[1]
        """(750, 2 * width) for 30 s: the convolutions' output, and what the first layer adds."""
        self._back: list[Floats] | None = None

    @property
    def states(self) -> Floats:
        """(1, 1500, width) for 30 s: what the decoder reads."""
        return self._run_back()[0]

    @property
    def layers(self) -> Floats:
        """(layers + 1, 375, width) for 30 s: the convolutions and each layer, every 80 ms."""
        return np.concatenate([self._convolved, self._run_back()[1]])

    def _run_back(self) -> list[Floats]:
        # Not a cached_property, whose one lock in Python 3.11 would make the workers take turns.
        if self._back is None:
            self._back = self.encoder.graphs.run(
                "back", self._job, hidden=self._hidden, **self._frames
            )
        return self._back


class Decoder:
    """The state of one batch of windows, each decoded in `beams` adjacent rows."""

    def __init__(self, model: Whisper, states: Sequence[Floats], job: Job, beams: int = 1) -> None:
        config = model.config
        self._model, self._job, self._beams, self._length = model, job, beams, 0
        names = [f"{part}{layer}" for layer in range(config.decoder_layers) for part in "kv"]
        self._states = step_inputs(states, model.int8)
        heads = config.decoder_heads
        empty = np.zeros((len(states) * beams, heads, 0, config.width // heads), np.float32)
        self._past: dict[str, Floats] = {f"past_{name}": empty for name in names}

    def feed(self, tokens: Ints) -> tuple[Floats, Floats]:
        """Append (rows, new) tokens.

        Returns the logits of the next token, (rows, vocabulary), and where the alignment heads
        look while predicting it, (rows, heads, frames).
        """
        rows, new = tokens.shape
        positions = np.arange(self._length, self._length + new, dtype=np.int64)
        logits, attention, *present = self._model.graphs.run(
            "step",
            self._job,
            embedded=self._model.embedded(tokens),
            positions=positions,
            **self._states,
            **self._past,
        )
        self._past = dict(zip(self._past, present, strict=True))
        self._length += new
        return logits, attention.reshape(rows, new, *attention.shape[1:])[:, -1].copy()

    def continue_from(self, rows: Sequence[int]) -> None:
        """Go on from these rows only, `beams` for each window that is kept, in the old order."""
        if list(rows) == list(range(len(self._past["past_k0"]))):
            return
        self._past = {name: cache[list(rows)] for name, cache in self._past.items()}
        windows = [row // self._beams for row in rows[:: self._beams]]
        for name, held in self._states.items():
            for new, old in enumerate(windows):
                if new != old:
                    held[new] = held[old]
            self._states[name] = held[: len(windows)]
