"""Token sequences to calibrate on and to check with: the model's own, or from the user's files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from auricle.asr.whisper.config import WINDOW_SAMPLES
from auricle.audio.recording import open_recording
from auricle.base.arrays import Floats, equal_blocks
from auricle.base.text_files import read_text
from auricle.compress import generation
from auricle.compress.generation import Sample
from auricle.compress.pretrained import Pretrained
from auricle.errors import OptionError
from auricle.options import check_range

DEFAULT_TOKENS, MAX_TOKENS = 4096, 65_536
"""The default and the limit of `--calibration-tokens`."""
TEXT_SUFFIXES = (".txt", ".md", ".gz")
"""For Whisper, files with these suffixes are text, and all others are recordings."""
# The most tokens in a sample, and in one of the user's text for a model that does not generate.
_SAMPLE_TOKENS, _SENTENCE_TOKENS = 128, 48
# One sample is held out to check with for this many that are calibrated on.
_CHECK_EVERY = 4
# The fewest tokens that the user's text must hold, and that a sample is cut to.
_MIN_USER_TOKENS = 32
# A longer text is cut down to this many characters, in this many evenly spaced excerpts.
_MAX_CHARACTERS, _EXCERPTS = 1_000_000, 100
# The most 30 s windows that are taken from the user's recordings.
_MAX_RECORDED_WINDOWS = 20
# What quality is checked on when the user gives no file and the model cannot generate text.
_CHECK_TEXT = Path(__file__).with_name("check.txt")
_CHECK_SPEECH = Path(__file__).with_name("check.opus")


@dataclass(frozen=True)
class CalibrationData:
    """The samples to calibrate on, and those to measure quality on."""

    calibration: list[Sample]
    check: list[Sample]
    """The samples that quality is measured on, held out from calibration."""
    origin: str
    """Where `check` came from, as the report words it."""


def collect_samples(
    pretrained: Pretrained,
    files: Sequence[str | os.PathLike[str]] = (),
    tokens: int = DEFAULT_TOKENS,
    *,
    calibrating: bool = True,
) -> CalibrationData:
    """Collect about `tokens` tokens to calibrate on, and a quarter as many to check with.

    Where the `files` hold too few, the model generates the rest. Without `calibrating`, only the
    samples to check with are made.
    """
    check_range("calibration tokens", tokens, MAX_TOKENS)
    length = min(
        _SAMPLE_TOKENS, pretrained.max_positions, max(tokens // _CHECK_EVERY, _MIN_USER_TOKENS)
    )
    count, generator = -(-tokens // length), torch.Generator().manual_seed(0)
    held = -(-count // _CHECK_EVERY)
    given = _from_files(pretrained, [Path(file) for file in files], length, count + held)
    check, origin = given[:: _CHECK_EVERY + 1], "held-out parts of your files"
    given = [sample for number, sample in enumerate(given) if number % (_CHECK_EVERY + 1)]
    if not check and pretrained.kind == "speech":
        check = _from_recordings(pretrained, [_CHECK_SPEECH], 1)
        origin = "28 s of synthetic English speech"
    elif not check and pretrained.kind != "causal" and pretrained.tokenizer is not None:
        lines = read_text(_CHECK_TEXT).splitlines()
        check = [Sample(ids) for line in lines for ids in _windows(pretrained, line, length)]
        origin = f"{len(lines)} English sentences"
    missing = max(count - sum(sample.ids.numel() for sample in given) // length, 0)
    given, missing = (given, missing) if calibrating else ([], 0)
    own = generation.generate_samples(
        pretrained, missing + (0 if check else held), length, generator
    )
    if not check:
        check = own[missing:]
        origin = "text that the model wrote" if pretrained.kind == "causal" else "random tokens"
    return CalibrationData(given + own[:missing], check, origin)


def _from_files(pretrained: Pretrained, files: list[Path], length: int, most: int) -> list[Sample]:
    """Cut the user's texts, and for Whisper recordings, into about `most` samples of each."""
    speech = pretrained.kind == "speech"
    texts = [file for file in files if not speech or file.suffix.lower() in TEXT_SUFFIXES]
    recorded = [file for file in files if file not in texts]
    samples: list[Sample] = []
    if recorded:
        samples += _from_recordings(pretrained, recorded, min(most, _MAX_RECORDED_WINDOWS))
    if texts:
        if pretrained.tokenizer is None:
            raise OptionError("the model has no tokenizer, so it cannot be calibrated on text")
        text = "\n".join(_shortened(read_text(file)) for file in texts)
        if speech:
            rows = _evenly_spaced(_windows(pretrained, text, length // 2), most)
            samples += generation.noise_samples(pretrained, rows)
        else:
            size = length if pretrained.kind == "causal" else min(length, _SENTENCE_TOKENS)
            rows = _evenly_spaced(_windows(pretrained, text, size), most * length // size)
            samples += map(Sample, rows)
        if sum(row.numel() for row in rows) < _MIN_USER_TOKENS:
            raise OptionError(f"{texts[0]}: calibration needs at least {_MIN_USER_TOKENS} tokens")
    return samples


def _shortened(text: str) -> str:
    """The text, or evenly spaced excerpts of a very long one."""
    if len(text) <= _MAX_CHARACTERS:
        return text
    starts = range(0, len(text), len(text) // _EXCERPTS)
    return "\n".join(text[start : start + _MAX_CHARACTERS // _EXCERPTS] for start in starts)


def _windows(pretrained: Pretrained, text: str, length: int) -> list[Tensor]:
    """Tokenise a text into (1, up to `length`) windows, each with the model's special tokens."""
    assert pretrained.tokenizer is not None
    ids = pretrained.tokenizer(text, add_special_tokens=False, verbose=False).input_ids
    special = pretrained.tokenizer("").input_ids if pretrained.kind != "speech" else []
    room = length - len(special)
    rows = (ids[start : start + room] for start in range(0, len(ids), room))
    return [torch.tensor([[*special[:1], *row, *special[1:]]]) for row in rows if len(row) > 1]


def _from_recordings(pretrained: Pretrained, files: list[Path], most: int) -> list[Sample]:
    """Transcribe the first 30 s windows of each file, at most `most` in all."""
    windows: list[Floats] = []
    for file in files[:most]:
        with open_recording(file) as recording:
            own = zip(
                range(max(most // len(files), 1)),
                equal_blocks(recording, WINDOW_SAMPLES),
                strict=False,
            )
            windows += [window for _, window in own]
    if not windows:
        raise OptionError(f"{files[0]}: it holds no sound")
    return [generation.transcribe_window(pretrained, window) for window in windows]


def _evenly_spaced(rows: list[Tensor], most: int) -> list[Tensor]:
    """At most `most` of the rows, taken at even steps from the first to the last."""
    return [rows[at] for at in np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=int)]
