"""A real clip on an emulated CPU with AVX2 alone, beside this CPU. Needs qemu-x86_64, and minutes.

Without VNNI, sums of 8-bit products can saturate, and the words would silently get worse.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import AURICLE, add_folder, recordings

from auricle import Transcript
from auricle.audio.recording import read_audio
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.writing import write_audio

QEMU = ["qemu-x86_64", "-cpu", "Haswell"]
PROBE = "from auricle.runtime.saturation import signed_products_saturate as s; print(s())"


def output(command: list[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder(parser)
    parser.add_argument("--model", default="base")
    parser.add_argument("--seconds", type=int, default=10)
    args = parser.parse_args()
    samples, found = read_audio(recordings(args.folder)[1])[: args.seconds * SAMPLE_RATE], {}
    with tempfile.TemporaryDirectory() as scratch:
        write_audio(clip := Path(scratch, "a.wav"), [samples[:, None]], SAMPLE_RATE, 1, "int16")
        command = [*AURICLE, "transcribe", str(clip), "-f", "json", "--model", args.model]
        for name, start in (("this CPU", []), ("Haswell", QEMU)):
            saturates = output([*start, sys.executable, "-c", PROBE]).strip()
            text = output([*start, *command, "--language", "en", "--threads", "1"])
            found[name] = Transcript.from_json(text)
            print(f"{name} (signed products saturate: {saturates}): {found[name].text}", flush=True)
    here, there = (transcript.words for transcript in found.values())
    if [(x.word, x.speaker) for x in here] != [(x.word, x.speaker) for x in there]:
        sys.exit("The words or the speakers differ.")
    pairs = list(zip(here, there, strict=True))
    times = max(abs(a.start - b.start) for a, b in pairs)
    chances = max(abs(a.probability - b.probability) for a, b in pairs)
    print(f"The same {len(here)} words: starts within {times:.2f} s, probabilities {chances:.3f}.")


if __name__ == "__main__":
    main()
