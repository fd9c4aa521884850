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
TEXT_SUFFIXES = (".txt", ".md", ".gz")
_LENGTH, _SENTENCE = 128, 48
_CHECK_SHARE = 4
_MIN_USER_TOKENS = 32
_MAX_CHARACTERS, _PIECES = 1_000_000, 100
_MAX_RECORDED_WINDOWS = 20
_OWN_TEXT, _OWN_SPEECH = (Path(__file__).with_name(name) for name in ("check.txt", "check.opus"))


@dataclass(frozen=True)
class CalibrationData:
    calibration: list[Sample]
    check: list[Sample]
    """Held out from calibration."""
    origin: str
    """Of `check`, in words."""


def collect_samples(
    pretrained: Pretrained,
    files: Sequence[str | os.PathLike[str]] = (),
    tokens: int = DEFAULT_TOKENS,
    *,
    calibrating: bool = True,
) -> CalibrationData:
    """About `tokens` for calibration and a quarter as many to check. Where the `files` hold too
    few, the model writes the rest.
    """
    check_range("calibration tokens", tokens, MAX_TOKENS)
    length = min(_LENGTH, pretrained.max_positions, max(tokens // _CHECK_SHARE, _MIN_USER_TOKENS))
    count, generator = -(-tokens // length), torch.Generator().manual_seed(0)
    held = -(-count // _CHECK_SHARE)
    given = _from_files(pretrained, [Path(file) for file in files], length, count + held)
    check, origin = given[:: _CHECK_SHARE + 1], "held-out parts of your files"
    given = [sample for number, sample in enumerate(given) if number % (_CHECK_SHARE + 1)]
    if not check and pretrained.kind == "speech":
        check, origin = (
            _from_recordings(pretrained, [_OWN_SPEECH], 1),
            "28 s of synthetic English speech",
        )
    elif not check and pretrained.kind != "causal" and pretrained.tokenizer is not None:
        lines = read_text(_OWN_TEXT).splitlines()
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
    speech = pretrained.kind == "speech"
    texts = [file for file in files if not speech or file.suffix.lower() in TEXT_SUFFIXES]
    recorded = [file for file in files if file not in texts]
    samples = (
        _from_recordings(pretrained, recorded, min(most, _MAX_RECORDED_WINDOWS)) if recorded else []
    )
    if texts:
        if pretrained.tokenizer is None:
            raise OptionError("the model has no tokenizer, so it cannot be calibrated on text")
        text = "\n".join(_shortened(read_text(file), file) for file in texts)
        if speech:
            rows = _evenly_spaced(_windows(pretrained, text, length // 2), most)
            samples += generation.noise_samples(pretrained, rows)
        else:
            size = length if pretrained.kind == "causal" else min(length, _SENTENCE)
            rows = _evenly_spaced(_windows(pretrained, text, size), most * length // size)
            samples += map(Sample, rows)
        if sum(row.numel() for row in rows) < _MIN_USER_TOKENS:
            raise OptionError(f"{texts[0]}: calibration needs at least {_MIN_USER_TOKENS} tokens")
    return samples


def _shortened(text: str, file: Path) -> str:
    if "\0" in text:
        raise OptionError(f"{file}: not a text file")
    if len(text) <= _MAX_CHARACTERS:
        return text
    starts = range(0, len(text), len(text) // _PIECES)
    return "\n".join(text[start : start + _MAX_CHARACTERS // _PIECES] for start in starts)


def _windows(pretrained: Pretrained, text: str, length: int) -> list[Tensor]:
    assert pretrained.tokenizer is not None
    ids = pretrained.tokenizer(text, add_special_tokens=False, verbose=False).input_ids
    marks = pretrained.tokenizer("").input_ids if pretrained.kind != "speech" else []
    room = length - len(marks)
    rows = (ids[start : start + room] for start in range(0, len(ids), room))
    return [torch.tensor([[*marks[:1], *row, *marks[1:]]]) for row in rows if len(row) > 1]


def _from_recordings(pretrained: Pretrained, files: list[Path], most: int) -> list[Sample]:
    """The first windows of each file."""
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
    return [rows[at] for at in np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=int)]
