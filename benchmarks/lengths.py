"""The whole command at several lengths: `--help`, a short clip, and minutes against an hour."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
from harness import (
    AURICLE,
    SAMPLE_RATE,
    add_folder_argument,
    argument_parser,
    process_cost,
    recordings,
    table,
    write_wav,
)

from auricle import Pipeline
from auricle.audio.recording import read_audio

# Every length repeats the same six minutes, so that the speech is equally dense.
SPEECH_SECONDS = 360


def row(name: str, runs: int, *arguments: object) -> list[object]:
    """Run the command `runs` times, for its median wall time and its highest peak of memory."""
    wall, _, memory = zip(*(process_cost(*AURICLE, *arguments) for _ in range(runs)), strict=True)
    return [name, runs, f"{statistics.median(wall):.2f} s", f"{max(memory):,.0f} MB"]


def main() -> None:
    """Print a row for each length."""
    parser = argument_parser(__doc__)
    add_folder_argument(parser)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--diarizer", default="segmentation")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--minutes", type=float, nargs="*", default=[6, 60])
    parser.add_argument("--runs", type=int, help="default: 9, but 3 for minutes and 1 from ten on")
    args = parser.parse_args()
    speech = np.concatenate([read_audio(path) for path in recordings(args.folder)])
    speech = speech[: SPEECH_SECONDS * SAMPLE_RATE]
    Pipeline(args.model, diarizer=args.diarizer).prepare()

    rows = [row("`--help`", args.runs or 9, "--help")]
    longer = [(f"{x:g} minutes", 60 * x, 3 if x < 10 else 1) for x in args.minutes]
    with tempfile.TemporaryDirectory() as scratch:
        for name, seconds, runs in [("10 s", 10, 9), *longer]:
            samples = np.resize(speech, round(seconds * SAMPLE_RATE))
            path = write_wav(Path(scratch, "a.wav"), samples)
            options = ["-o", scratch, "--threads", args.threads, "--model", args.model]
            options += ["--diarizer", args.diarizer]
            rows.append(row(name, args.runs or runs, "transcribe", path, *options))
    print(table(["Input", "Runs", "Median wall time", "Peak memory"], rows))


if __name__ == "__main__":
    main()
