"""A real clip on an emulated CPU, beside this one. It needs qemu's user mode, and minutes.

Each kind of CPU has kernels of its own, and a wrong one would silently make the words worse.
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import (
    AURICLE,
    SAMPLE_RATE,
    add_folder_argument,
    argument_parser,
    recordings,
    write_wav,
)

from auricle import Transcript
from auricle.audio.recording import read_audio


def transcribe(name: str, python: list[str], clip: Path, options: list[str]) -> Transcript:
    """Transcribe with the command that runs `python`, and print the text."""
    command = [*python, *AURICLE[1:], "transcribe", str(clip), "-f", "json", *options]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    found = Transcript.from_json(printed.decode())
    print(f"{name}: {found.text}", flush=True)
    return found


def agreement(native: Transcript, emulated: Transcript) -> str:
    """How far the words' starts and probabilities differ. Other words end the program."""
    here, there = ([(x.word, x.speaker) for x in found.words] for found in (native, emulated))
    if here != there:
        sys.exit("The words or the speakers differ.")
    pairs = list(zip(native.words, emulated.words, strict=True))
    seconds = max(abs(a.start - b.start) for a, b in pairs)
    probs = max(abs(a.probability - b.probability) for a, b in pairs)
    return f"The same {len(pairs)} words: starts within {seconds:.2f} s, probabilities {probs:.3f}."


def main() -> None:
    """Transcribe the start of the folder's second recording, or its only one, on both CPUs."""
    parser = argument_parser(__doc__)
    add_folder_argument(parser)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--diarizer", default="segmentation")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument(
        "--python",
        type=shlex.split,
        default=shlex.join(["qemu-x86_64", "-cpu", "Haswell", sys.executable]),
        help="the command that runs a Python with Auricle on the other CPU; default: as a Haswell",
    )
    args = parser.parse_args()
    samples = read_audio(recordings(args.folder)[:2][-1])[: args.seconds * SAMPLE_RATE]
    with tempfile.TemporaryDirectory() as scratch:
        clip = write_wav(Path(scratch, "a.wav"), samples)
        options = ["--model", args.model, "--diarizer", args.diarizer, "--language", "en"]
        native = transcribe("this CPU", [sys.executable], clip, options)
        emulated = transcribe("emulated", args.python, clip, options)
    print(agreement(native, emulated))


if __name__ == "__main__":
    main()
