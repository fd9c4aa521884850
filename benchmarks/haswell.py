"""A real clip on an emulated CPU with AVX2 alone, beside this CPU. Needs qemu-x86_64, and minutes.

Without VNNI, sums of 8-bit products can saturate, and the words would silently get worse.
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

PROBE = "from auricle.runtime.saturation import signed_products_saturate as s; print(s())"


def output_of(*command: str) -> str:
    """Run a command, and return its standard output."""
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def transcribe(name: str, emulator: list[str], clip: Path, model: str) -> Transcript:
    """Transcribe with the command under an `emulator`, which may be empty, and print the text."""
    saturates = output_of(*emulator, sys.executable, "-c", PROBE).strip()
    options = ["-f", "json", "--model", model, "--language", "en", "--threads", "1"]
    found = Transcript.from_json(output_of(*emulator, *AURICLE, "transcribe", str(clip), *options))
    print(f"{name} (signed products saturate: {saturates}): {found.text}", flush=True)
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
    parser.add_argument("--model", default="base")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument(
        "--emulator",
        type=shlex.split,
        default="qemu-x86_64 -cpu Haswell",
        help="the command that runs a program on the other CPU; default: %(default)s",
    )
    args = parser.parse_args()
    samples = read_audio(recordings(args.folder)[:2][-1])[: args.seconds * SAMPLE_RATE]
    with tempfile.TemporaryDirectory() as scratch:
        clip = write_wav(Path(scratch, "a.wav"), samples)
        native = transcribe("this CPU", [], clip, args.model)
        emulated = transcribe("emulated", args.emulator, clip, args.model)
    print(agreement(native, emulated))


if __name__ == "__main__":
    main()
