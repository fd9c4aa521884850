"""What the benchmarks share: arguments, recordings and references, costs, and tables.

It imports nothing of the lab, as the time that a peer takes includes importing it. Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import threading
import time
import wave
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from auricle import Turn
from auricle.audio.recording import open_recording
from auricle.audio.resampling import resample
from auricle.formats import rttm_reader, stm

ROOT = Path(__file__).parent.parent
AURICLE = (sys.executable, "-m", "auricle")
SAMPLE_RATE = 16_000
"""The rate in Hz of what `read_audio` returns."""
SPEAKER_COLUMNS = ("DER (missed + false + confused)", "Count right")

_AUDIO_SUFFIXES = (".wav", ".flac", ".opus", ".mp3")
# A child's peak memory starts at its parent's size, so a bare interpreter stands in between.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), usage.ru_utime + usage.ru_stime)
"""


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser whose help keeps the line breaks of a script's docstring."""
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def add_folder_argument(
    parser: argparse.ArgumentParser, default: str = "conversations/read"
) -> None:
    """Add the optional argument `folder`, which is by default this path below $AURICLE_DATA."""
    path, shown = Path(os.environ.get("AURICLE_DATA", "."), default), f"$AURICLE_DATA/{default}"
    parser.add_argument("folder", type=Path, nargs="?", default=path, help=f"default: {shown}")


def add_lists_argument(parser: argparse.ArgumentParser) -> None:
    """Add `--lists`, the folder whose lists name the tuning speakers, noises and rooms."""
    parser.add_argument(
        "--lists",
        type=Path,
        default=ROOT / "recipes" / "lists",
        help="names the tuning speakers, noises and rooms; default: recipes/lists",
    )


def tuning_readers(lists: Path) -> list[str]:
    """The ids of the LibriSpeech readers that the lists set aside for tuning."""
    names = (lists / "tuning-speakers.txt").read_text(encoding="utf-8").split()
    return [name.partition("/")[2] for name in names if name.startswith("librispeech/")]


def recordings(folder: Path) -> list[Path]:
    """The audio files in a folder, by name. Ends the program if there are none."""
    if not (files := sorted(path for path in folder.glob("*") if path.suffix in _AUDIO_SUFFIXES)):
        sys.exit(f"no recordings in {folder}; see docs/benchmarks.md")
    return files


def reference_text(recording: Path) -> str:
    """All the words of the .stm file beside a recording."""
    parts = stm.read(recording.with_suffix(".stm")).values()
    return " ".join(segment.text for part in parts for segment in part)


def read_turns(recording: Path) -> list[Turn]:
    """The turns of the .rttm file beside a recording."""
    return rttm_reader.read(recording.with_suffix(".rttm"))


def read_first_channel(path: Path) -> np.ndarray:
    """A file's first channel, (samples,) at 16 kHz. Unlike `read_audio`, it keeps a DC offset."""
    with open_recording(path) as recording:
        rate = recording.layout()[0]
        return resampled(np.concatenate([x[:, 0] for x in recording.unmixed()]), rate, SAMPLE_RATE)


def resampled(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    """Mono samples at `new_rate` Hz, by the resampler that Auricle reads files with."""
    return np.concatenate(list(resample([samples], rate, new_rate)))


def write_wav(path: Path, samples: np.ndarray, rate: int = SAMPLE_RATE) -> Path:
    """Write (samples,) or (samples, channels) in 16 bits: int16, or floats from -1 to 1."""
    if samples.dtype.kind == "f":
        samples = np.rint(samples * 2**15).clip(-(2**15), 2**15 - 1)
    with wave.open(str(path), "wb") as file:
        file.setparams((samples[0].size, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.astype(np.int16).tobytes())
    return path


class Cost(NamedTuple):
    """What one whole process took, from start-up to exit."""

    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def process_cost(*command: object) -> Cost:
    """Run a command to its end and measure it. Its standard output is dropped."""
    start = time.perf_counter()
    metered = [sys.executable, "-c", _METER, *map(str, command)]
    peak, cpu = subprocess.run(metered, check=True, stdout=subprocess.PIPE).stdout.split()
    return Cost(time.perf_counter() - start, float(cpu), float(peak) / 1e6)


def resident_megabytes(pid: int) -> float:
    """The memory that a running process holds now. Linux only."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1.024e-3 * int(status.partition("VmRSS:")[2].split()[0])


@contextmanager
def profiled(
    functions: Collection[Callable[..., object]],
    label: Callable[[Mapping[str, Any]], str] = lambda arguments: "",
) -> Iterator[Mapping[str, list[float]]]:
    """Collect the CPU seconds of each call of some functions, by the `label` of its arguments.

    It is a profiler hook, so the code under measurement stays as it is. It sees this thread and
    those that start meanwhile.
    """
    watched = {id(function.__code__) for function in functions}
    started: dict[FrameType, tuple[str, float]] = {}
    seconds: dict[str, list[float]] = defaultdict(list)

    def hook(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and id(frame.f_code) in watched:
            started[frame] = label(frame.f_locals), time.thread_time()
        elif event == "return" and frame in started:
            name, start = started.pop(frame)
            seconds[name].append(time.thread_time() - start)

    threading.setprofile(hook)
    sys.setprofile(hook)
    try:
        yield seconds
    finally:
        sys.setprofile(None)
        threading.setprofile(None)


def speaker_cells(true: Sequence[list[Turn]], found: Sequence[list[Turn]]) -> list[str]:
    """The DER and its parts in percent, and how many recordings have the right count.

    For a single recording, the second cell holds the two counts.
    """
    from auricle.evaluation.speakers import speaker_errors

    errors = speaker_errors(true, found)
    parts = (errors.rate, errors.missed, errors.false_alarm, errors.confused)
    counts = np.array([[len({x.speaker for x in y}) for y in side] for side in (found, true)])
    right = f"{(counts[0] == counts[1]).sum()} of {len(true)}"
    return [
        "{:.1f} ({:.1f} + {:.1f} + {:.1f})".format(*(100 * part for part in parts)),
        right if len(true) > 1 else "{} for {}".format(*counts[:, 0]),
    ]


def table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 3) -> str:
    """A Markdown table, with `digits` decimals for each float."""
    lines = (
        [f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in (header, ["---"] * len(header), *rows)
    )
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
