"""What the benchmarks share: references, and the cost of a whole process. Linux or macOS."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from auricle.formats import stm
from auricle.lab.corpora.material import Sources

LISTS = Path(__file__).parent.parent / "recipes" / "lists"
SOURCES = Sources(
    LISTS / "speech.tsv.gz", LISTS / "noise.tsv", LISTS / "rooms.tsv", LISTS / "tuning-speakers.txt"
)
AUDIO = (".wav", ".flac", ".opus", ".mp3")
AURICLE = [sys.executable, "-m", "auricle"]
# A child's peak memory starts at its parent's size, so a bare interpreter stands in between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), usage.ru_utime + usage.ru_stime)
"""


def add_folder(parser: argparse.ArgumentParser) -> None:
    read = Path(os.environ.get("AURICLE_DATA", "."), "conversations", "read")
    parser.add_argument(
        "folder",
        type=Path,
        nargs="?",
        default=read,
        help="default: $AURICLE_DATA/conversations/read",
    )


def recordings(folder: Path) -> list[Path]:
    if not (files := sorted(path for path in folder.glob("*") if path.suffix in AUDIO)):
        sys.exit(f"no recordings in {folder}; benchmarks/simulate.py can make some")
    return files


def cost(command: list[str]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    metered = [sys.executable, "-c", METER, *command]
    peak, cpu = subprocess.run(metered, check=True, stdout=subprocess.PIPE).stdout.split()
    return time.perf_counter() - start, float(cpu), float(peak) / 1e6


def stm_text(path: Path) -> str:
    return " ".join(segment.text for part in stm.read(path).values() for segment in part)


def resident_megabytes(process: int) -> float:
    """Linux only."""
    status = Path(f"/proc/{process}/status").read_text()
    return 1.024e-3 * int(status.partition("VmRSS:")[2].split()[0])
