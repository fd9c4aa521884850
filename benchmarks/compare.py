"""Auricle beside its peers on a folder of recordings: errors, wall time and peak memory.

Each recording has an .rttm beside it, and an .stm if its words are known. Every system runs as one
whole process over all the files, with its model already converted. Needs the `benchmark` extra,
and Linux or macOS. whisper.cpp takes part if its programs are on the PATH, and onnx-asr beside
Parakeet.
"""

import platform
import shutil
import statistics
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import peer_faster_whisper
import peer_onnx_asr
import peer_whisper_cpp
from harness import (
    AURICLE,
    SPEAKER_COLUMNS,
    Cost,
    add_folder_argument,
    argument_parser,
    process_cost,
    read_turns,
    recordings,
    reference_text,
    speaker_cells,
    table,
)

from auricle import Pipeline, Transcript
from auricle.asr.registry import find_model
from auricle.evaluation.words import word_errors

Commands = dict[str, list[object]]
"""By the name of each system, its command without the files and the output folder."""

ERROR_COLUMNS = ("WER", *SPEAKER_COLUMNS)
COST_COLUMNS = ("Wall time", "CPU time", "Peak memory")


def own_commands(model: str, diarizer: str) -> Commands:
    """Auricle's two commands. The model is converted now, so that no run pays for it."""
    Pipeline(model, diarizer=diarizer).prepare()
    return {
        "auricle transcribe": [
            *AURICLE,
            "transcribe",
            "-q",
            "--diarizer",
            diarizer,
            "--model",
            model,
        ],
        "auricle diarize": [*AURICLE, "diarize", "-q", "--diarizer", diarizer],
    }


def peer_commands(model: str, scratch: Path) -> Commands:
    """The peers' commands, with a Whisper's weights converted for each of them into `scratch`."""
    checkpoint = find_model(model).folder
    weights = peer_faster_whisper.convert(checkpoint, scratch / "ctranslate2")
    faster_whisper = [sys.executable, peer_faster_whisper.__file__, "--model", weights]
    commands: Commands = {
        "faster-whisper, sequential": faster_whisper,
        "faster-whisper, batched": [*faster_whisper, "--batched"],
    }
    if shutil.which(peer_whisper_cpp.PROGRAM):
        weights = peer_whisper_cpp.convert(checkpoint, scratch / "ggml.bin")
        commands["whisper.cpp"] = [sys.executable, peer_whisper_cpp.__file__, "--model", weights]
    return commands


def word_cell(files: list[Path], output: Path) -> str:
    """The WER in percent over the files that have a text, or nothing if a system wrote no words."""
    known = [file for file in files if file.with_suffix(".stm").exists()]
    if not (known and any(output.glob("*.json"))):
        return ""
    references = [reference_text(file) for file in known]
    hypotheses = [Transcript.load(output / f"{file.stem}.json").text for file in known]
    return f"{100 * word_errors(references, hypotheses, 'english').rate:.1f}"


def turn_cells(files: list[Path], output: Path) -> list[str]:
    """The `speaker_cells`, or nothing if a system wrote no turns."""
    if not any(output.glob("*.rttm")):
        return ["", ""]
    return speaker_cells(list(map(read_turns, files)), [read_turns(output / x.name) for x in files])


def cost_cells(runs: list[Cost]) -> list[str]:
    """The median wall time and CPU time of some runs, and the highest of their peaks of memory."""
    wall, cpu, memory = zip(*runs, strict=True)
    return [*(f"{statistics.median(x):.1f} s" for x in (wall, cpu)), f"{max(memory):,.0f} MB"]


def main() -> None:
    """Run the systems in turn, and print a row for each. The first run's outputs are scored."""
    parser = argument_parser(__doc__)
    add_folder_argument(parser)
    parser.add_argument("--model", default="base", help="Parakeet is held against Whisper small")
    parser.add_argument("--diarizer", default="segmentation")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the systems' names")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=1, help="interleaved; medians are reported")
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_args()
    files, packages = recordings(args.folder), ["auricle", "onnxruntime"]
    is_parakeet = args.model in ("auto", "parakeet")

    with tempfile.TemporaryDirectory() as scratch:
        commands = own_commands(args.model, args.diarizer)
        if not args.no_peer:
            commands |= peer_commands("small" if is_parakeet else args.model, Path(scratch))
            packages += ["faster-whisper", "ctranslate2"]
        if not args.no_peer and is_parakeet and any(x in "onnx-asr" for x in args.only):
            weights = peer_onnx_asr.convert(find_model("parakeet").folder, Path(scratch, "onnx"))
            commands["onnx-asr"] = [sys.executable, peer_onnx_asr.__file__, "--model", weights]
            packages += ["onnx-asr"]
        commands = {name: x for name, x in commands.items() if any(y in name for y in args.only)}
        costs: dict[str, list[Cost]] = {name: [] for name in commands}
        for run in range(args.runs):
            for name, command in commands.items():
                options = ["--threads", args.threads, "-o", Path(scratch, name, str(run))]
                costs[name].append(process_cost(*command, *options, *files))
                print(f"{name}: {costs[name][-1].wall_seconds:.1f} s", file=sys.stderr)
        rows = []
        for name, runs in costs.items():
            output = Path(scratch, name, "0")
            errors = [word_cell(files, output), *turn_cells(files, output)]
            rows.append([name, *errors, *cost_cells(runs)])
    print(f"{len(files)} files, {args.model}, {args.threads} threads, {platform.machine()}")
    print(", ".join(f"{package} {version(package)}" for package in packages), end="\n\n")
    print(table(["System", *ERROR_COLUMNS, *COST_COLUMNS], rows))


if __name__ == "__main__":
    main()
