"""Running a converted Whisper: the encoder window by window, the decoder token by token."""

import hashlib
import json
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from auricle.asr.whisper.config import ENCODER_FRAMES, WhisperConfig
from auricle.asr.whisper.states import step_inputs
from auricle.audio.spectra import LAYER_FRAME_SAMPLES, WINDOW_SAMPLES, log_mel
from auricle.base import heap
from auricle.base.arrays import Floats, Ints, serial_blas
from auricle.errors import ModelError
from auricle.models.cache import cached_folder
from auricle.models.checkpoints import find_checkpoint
from auricle.models.tables.folder import input_table, read_tables
from auricle.models.tables.table import Table
from auricle.options import Precision
from auricle.runtime.saturation import signed_products_saturate
from auricle.runtime.sessions import Session

# Raise this when the graphs change, so that cached ones are built again.
_GRAPH_VERSION = 5


@dataclass(frozen=True)
class Front:
    """What the convolutions and the first layer make of one window."""

    hidden: Floats
    early: Floats
    """(750, 2 * width): the features that the speaker network reads."""
    convolved: Floats


class Encoding(NamedTuple):
    states: Floats
    """(1, 1500, width): what the decoder reads."""
    layers: Floats
    """(layers + 1, 375, width): the convolutions and each layer, every 80 ms."""


class Whisper:
    """A checkpoint, converted on first use. Each graph is opened only when it is needed."""

    def __init__(
        self, model: str | os.PathLike[str], precision: Precision = "int8", threads: int = 1
    ) -> None:
        self.checkpoint = find_checkpoint(model)
        self.config = WhisperConfig.read(self.checkpoint)
        self._threads = threads
        self.int8 = int8 = precision == "int8"
        unsigned = int8 and signed_products_saturate()
        key = repr((_GRAPH_VERSION, self.checkpoint.fingerprint(), self.config, unsigned))

        def convert(folder: Path) -> None:
            from auricle.asr.whisper.graphs import write_graphs  # It imports onnx, which is slow.

            self.checkpoint.verify_weights()
            write_graphs(self.checkpoint, self.config, int8, folder)

        name = f"whisper-{hashlib.sha256(key.encode()).hexdigest()[:16]}-{precision}"
        self.folder: Path = cached_folder(name, convert)
        self._sessions: dict[str, Session] = {}
        self._opening = threading.Lock()

    @cached_property
    def encoder_hash(self) -> str:
        return str(json.loads((self.folder / "card.json").read_bytes())["encoder"])

    @cached_property
    def _table(self) -> Table | None:
        return input_table(read_tables(self.checkpoint))

    def new_tokens(self, tokens: Ints) -> dict[str, Floats | Ints]:
        """What the `step` graph takes for these."""
        if self._table is None:
            return {"tokens": tokens.astype(np.int64)}
        with serial_blas():
            return {"embedded": self._table.rows(tokens.ravel()).reshape(*tokens.shape, -1)}

    def session(self, name: str) -> Session:
        with self._opening:
            if name not in self._sessions:
                self._sessions[name] = Session(self.folder / f"{name}.onnx", self._threads)
        return self._sessions[name]

    def front(self, samples: Floats, length: int = WINDOW_SAMPLES) -> Front:
        heap.trim()
        mel = log_mel(samples, self.config.mel_bands, length)
        return Front(*self.session("front").run(mel=mel[None]))

    def encode(self, front: Front) -> Encoding:
        states, layers = self.session("back").run(hidden=front.hidden)
        return Encoding(states, np.concatenate([front.convolved, layers]))

    def layers(self, samples: Floats) -> Floats:
        """`Encoding.layers` of a clip that is not filled up to 30 s, as only the decoder needs."""
        length = max(-(-len(samples) // LAYER_FRAME_SAMPLES), 1) * LAYER_FRAME_SAMPLES
        return self.encode(self.front(samples, length)).layers


def trained_encoder(wanted: Mapping[str, str], user: str, threads: int) -> Whisper:
    """Open the encoder that the card of `user` names, and check that it is that one."""
    whisper = Whisper(wanted["model"], "int8", threads)
    if whisper.encoder_hash != wanted["hash"]:
        raise ModelError(f"{wanted['model']} lacks the weights that {user} was trained on")
    return whisper


class Decoder:
    """The state of one batch of windows, each decoded in `beams` adjacent rows."""

    def __init__(self, model: Whisper, states: Sequence[Floats], beams: int = 1) -> None:
        config = model.config
        self._model, self._beams, self._length = model, beams, 0
        names = [f"{part}{layer}" for layer in range(config.decoder_layers) for part in "kv"]
        self._states = step_inputs(states, model.int8)
        heads = config.decoder_heads
        empty = np.zeros((len(states) * beams, heads, 0, config.width // heads), np.float32)
        self._past: dict[str, Floats] = {f"past_{name}": empty for name in names}

    def feed(self, tokens: Ints) -> tuple[Floats, Floats]:
        """Append (rows, new) tokens.

        Returns the logits of the next token, (rows, vocabulary), and where the alignment heads
        look while predicting it, (rows, heads, 1500).
        """
        rows, new = tokens.shape
        positions = np.arange(self._length, self._length + new, dtype=np.int64)
        logits, attention, *present = self._model.session("step").run(
            **self._model.new_tokens(tokens), positions=positions, **self._states, **self._past
        )
        self._past = dict(zip(self._past, present, strict=True))
        self._length += new
        return logits, attention.reshape(rows, new, -1, ENCODER_FRAMES)[:, -1].copy()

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
