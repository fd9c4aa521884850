"""The whole command at several lengths: `--help`, a short clip, and minutes against an hour."""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
from measuring import AURICLE, add_folder, cost, recordings

from auricle import Pipeline
from auricle.audio.recording import read_audio
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.writing import write_audio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder(parser)
    parser.add_argument("--threads", default="2")
    parser.add_argument("--minutes", type=float, nargs="*", default=[6, 60])
    args = parser.parse_args()
    Pipeline().prepare()
    # Every length repeats the same six minutes, so that the speech is equally dense.
    speech = np.concatenate([read_audio(x) for x in recordings(args.folder)])[: 360 * SAMPLE_RATE]

    def row(name: str, runs: int, *arguments: str) -> None:
        walls, _, peaks = zip(*(cost([*AURICLE, *arguments]) for _ in range(runs)), strict=True)
        print(f"| {name} | {runs} | {statistics.median(walls):.2f} s | {max(peaks):,.0f} MB |")

    print("| Input | Runs | Median wall time | Peak memory |\n|---|---|---|---|")
    row("`--help`", 9, "--help")
    with tempfile.TemporaryDirectory() as scratch:
        lengths = [
            ("5 s", 5, 9),
            *((f"{x:g} minutes", 60 * x, 3 if x < 10 else 1) for x in args.minutes),
        ]
        for name, seconds, runs in lengths:
            samples = np.resize(speech, round(seconds * SAMPLE_RATE))
            write_audio(path := Path(scratch, "a.wav"), [samples[:, None]], SAMPLE_RATE, 1, "int16")
            row(name, runs, "transcribe", str(path), "-o", scratch, "--threads", args.threads)


if __name__ == "__main__":
    main()
