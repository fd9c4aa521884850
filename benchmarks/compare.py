"""Auricle beside its peers on a folder of recordings: errors, wall time and peak memory.

Each recording has an .rttm beside it, and an .stm if its words are known. Every system runs as one
whole process over all the files, with its model already converted. Needs the `benchmark` extra,
and Linux or macOS. whisper.cpp takes part if its programs are on the PATH.
"""

import argparse
import platform
import shutil
import statistics
import sys
import tempfile
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path

import peer_whisper_cpp
from measuring import AURICLE, add_folder, cost, recordings, stm_text

from auricle import Pipeline, Transcript
from auricle.evaluation.speakers import speaker_errors
from auricle.evaluation.words import word_errors
from auricle.formats import rttm_reader
from auricle.models.cache import cached_folder
from auricle.models.checkpoints import find_checkpoint


@dataclass
class System:
    name: str
    command: list[str]
    wall: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)
    memory: list[float] = field(default_factory=list)

    def run(self, files: list[Path], output: Path) -> None:
        wall, cpu, memory = cost([*self.command, *map(str, files), "-o", str(output)])
        self.wall.append(wall)
        self.cpu.append(cpu)
        self.memory.append(memory)
        print(f"{self.name}: {self.wall[-1]:.1f} s", file=sys.stderr)


def peer_model(model: str) -> Path:
    checkpoint = find_checkpoint(model)

    def convert(folder: Path) -> None:
        from ctranslate2.converters import TransformersConverter

        copied = ["tokenizer.json", "preprocessor_config.json"]
        converter = TransformersConverter(str(checkpoint.folder), copy_files=copied)
        converter.convert(str(folder), quantization="int8", force=True)

    return cached_folder(f"ctranslate2-{checkpoint.fingerprint()[:16]}", convert)


def systems(model: str, threads: int, with_peer: bool) -> list[System]:
    Pipeline(model).prepare()
    ours, shared = AURICLE, ["-q", "--threads", str(threads)]
    found = [
        System("auricle transcribe", [*ours, "transcribe", *shared, "--model", model]),
        System("auricle diarize", [*ours, "diarize", *shared]),
    ]
    if with_peer:

        def command(script: str, weights: Path) -> list[str]:
            options = ["--threads", str(threads), "--model", str(weights)]
            return [sys.executable, str(Path(__file__).with_name(script)), *options]

        peer = command("peer_faster_whisper.py", peer_model(model))
        found.append(System("faster-whisper, sequential", peer))
        found.append(System("faster-whisper, batched", [*peer, "--batched"]))
        if shutil.which(peer_whisper_cpp.PROGRAM):
            checkpoint = find_checkpoint(model)
            convert = partial(peer_whisper_cpp.convert, checkpoint)
            weights = cached_folder(f"ggml-{checkpoint.fingerprint()[:16]}", convert) / "model.bin"
            found.append(System("whisper.cpp", command("peer_whisper_cpp.py", weights)))
    return found


def scores(files: list[Path], output: Path) -> list[str]:
    """The cells for WER, DER and the number of files with the right count of speakers."""
    cells = ["", "", ""]
    written = [file for file in files if file.with_suffix(".stm").exists()]
    if written and any(output.glob("*.json")):
        references = [stm_text(file.with_suffix(".stm")) for file in written]
        hypotheses = [Transcript.load(output / f"{file.stem}.json").text for file in written]
        cells[0] = f"{100 * word_errors(references, hypotheses, 'english').rate:.1f}"
    if any(output.glob("*.rttm")):
        true = [rttm_reader.read(file.with_suffix(".rttm")) for file in files]
        found = [rttm_reader.read(output / f"{file.stem}.rttm") for file in files]
        errors = speaker_errors(true, found)
        parts = (errors.rate, errors.missed, errors.false_alarm, errors.confused)
        cells[1] = "{:.1f} ({:.1f} + {:.1f} + {:.1f})".format(*(100 * part for part in parts))
        counts = [
            [len({turn.speaker for turn in turns}) for turns in side] for side in (true, found)
        ]
        cells[2] = f"{sum(a == b for a, b in zip(*counts, strict=True))} of {len(files)}"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder(parser)
    parser.add_argument("--model", default="base")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=1, help="interleaved; medians are reported")
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_args()
    files = recordings(args.folder)

    contenders = systems(args.model, args.threads, not args.no_peer)
    packages = ["auricle", "onnxruntime"] + (
        [] if args.no_peer else ["faster-whisper", "ctranslate2"]
    )
    with tempfile.TemporaryDirectory() as scratch:
        for run in range(args.runs):
            for system in contenders:
                system.run(files, Path(scratch, system.name, str(run)))
        print(f"{len(files)} files, {args.model}, {args.threads} threads, {platform.machine()}")
        print(", ".join(f"{package} {version(package)}" for package in packages), end="\n\n")
        print(
            "| System | WER | DER (missed + false + confused) | Count right "
            "| Wall time | CPU time | Peak memory |"
        )
        print("|---" * 7 + "|")
        for system in contenders:
            cells = scores(files, Path(scratch, system.name, "0"))
            cells += [f"{statistics.median(times):.1f} s" for times in (system.wall, system.cpu)]
            print("|", " | ".join([system.name, *cells, f"{max(system.memory):,.0f} MB"]), "|")


if __name__ == "__main__":
    main()
