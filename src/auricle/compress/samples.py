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
from auricle.compress import writing
from auricle.compress.subject import Subject
from auricle.compress.writing import Sample
from auricle.errors import OptionError
from auricle.options import check_range

DEFAULT_TOKENS, MOST_TOKENS = 4096, 65_536
TEXT_SUFFIXES = (".txt", ".md", ".gz")
_LENGTH, _SENTENCE = 128, 48
_CHECK_SHARE = 4
_LEAST_USER_TOKENS = 32
_MOST_CHARACTERS, _PIECES = 1_000_000, 100
_MOST_RECORDED_WINDOWS = 20
_OWN_TEXT, _OWN_SPEECH = (Path(__file__).with_name(name) for name in ("check.txt", "check.opus"))


@dataclass(frozen=True)
class Samples:
    calibration: list[Sample]
    check: list[Sample]
    """Held out from calibration."""
    origin: str
    """Of `check`, in words."""


def gather(
    subject: Subject,
    files: Sequence[str | os.PathLike[str]] = (),
    tokens: int = DEFAULT_TOKENS,
    *,
    calibrating: bool = True,
) -> Samples:
    """About `tokens` for calibration and a quarter as many to check. Where the `files` hold too
    few, the model writes the rest.
    """
    check_range("calibration tokens", tokens, MOST_TOKENS)
    length = min(_LENGTH, subject.positions, max(tokens // _CHECK_SHARE, _LEAST_USER_TOKENS))
    count, generator = -(-tokens // length), torch.Generator().manual_seed(0)
    held = -(-count // _CHECK_SHARE)
    given = _from_files(subject, [Path(file) for file in files], length, count + held)
    check, origin = given[:: _CHECK_SHARE + 1], "held-out parts of your files"
    given = [sample for number, sample in enumerate(given) if number % (_CHECK_SHARE + 1)]
    if not check and subject.kind == "speech":
        check, origin = _heard(subject, [_OWN_SPEECH], 1), "28 s of synthetic English speech"
    elif not check and subject.kind != "causal" and subject.tokenizer is not None:
        lines = read_text(_OWN_TEXT).splitlines()
        check = [Sample(ids) for line in lines for ids in _windows(subject, line, length)]
        origin = f"{len(lines)} English sentences"
    missing = max(count - sum(sample.ids.numel() for sample in given) // length, 0)
    given, missing = (given, missing) if calibrating else ([], 0)
    own = writing.invented(subject, missing + (0 if check else held), length, generator)
    if not check:
        check = own[missing:]
        origin = "text that the model wrote" if subject.kind == "causal" else "random tokens"
    return Samples(given + own[:missing], check, origin)


def _from_files(subject: Subject, files: list[Path], length: int, most: int) -> list[Sample]:
    speech = subject.kind == "speech"
    texts = [file for file in files if not speech or file.suffix.lower() in TEXT_SUFFIXES]
    recorded = [file for file in files if file not in texts]
    samples = _heard(subject, recorded, min(most, _MOST_RECORDED_WINDOWS)) if recorded else []
    if texts:
        if subject.tokenizer is None:
            raise OptionError("the model has no tokenizer, so it cannot be calibrated on text")
        text = "\n".join(_shortened(read_text(file), file) for file in texts)
        if speech:
            rows = _spread(_windows(subject, text, length // 2), most)
            samples += writing.dictated(subject, rows)
        else:
            size = length if subject.kind == "causal" else min(length, _SENTENCE)
            rows = _spread(_windows(subject, text, size), most * length // size)
            samples += map(Sample, rows)
        if sum(row.numel() for row in rows) < _LEAST_USER_TOKENS:
            raise OptionError(f"{texts[0]}: calibration needs at least {_LEAST_USER_TOKENS} tokens")
    return samples


def _shortened(text: str, file: Path) -> str:
    if "\0" in text:
        raise OptionError(f"{file}: not a text file")
    if len(text) <= _MOST_CHARACTERS:
        return text
    starts = range(0, len(text), len(text) // _PIECES)
    return "\n".join(text[start : start + _MOST_CHARACTERS // _PIECES] for start in starts)


def _windows(subject: Subject, text: str, length: int) -> list[Tensor]:
    assert subject.tokenizer is not None
    ids = subject.tokenizer(text, add_special_tokens=False, verbose=False).input_ids
    marks = subject.tokenizer("").input_ids if subject.kind != "speech" else []
    room = length - len(marks)
    rows = (ids[start : start + room] for start in range(0, len(ids), room))
    return [torch.tensor([[*marks[:1], *row, *marks[1:]]]) for row in rows if len(row) > 1]


def _heard(subject: Subject, files: list[Path], most: int) -> list[Sample]:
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
    return [writing.transcribed(subject, window) for window in windows]


def _spread(rows: list[Tensor], most: int) -> list[Tensor]:
    return [rows[at] for at in np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=int)]
