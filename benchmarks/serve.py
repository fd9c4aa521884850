"""The server under load, beside `auricle transcribe` on the same clips. Linux.

The clips are cut from a folder of recordings. Every tenth request is a bad file.
"""

import argparse
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
from measuring import AURICLE, add_folder, cost, recordings, resident_megabytes

from auricle import Transcript
from auricle.audio.recording import read_audio
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.writing import write_audio

BAD = (b"", b"not audio\n" * 100, b"RIFF" + bytes(40))


def cut_clips(source: Path, folder: Path, count: int, seconds: float) -> list[Path]:
    size = round(seconds * SAMPLE_RATE)
    whole = [read_audio(path) for path in recordings(source)]
    pieces = [x[at : at + size] for x in whole for at in range(0, len(x) - size, size)]
    clips = [folder / f"{number}.wav" for number in range(count)]
    for number, path in enumerate(clips):
        if number % 10 == 9:
            path.write_bytes(BAD[number % len(BAD)])
        else:
            write_audio(path, [pieces[number % len(pieces)][:, None]], SAMPLE_RATE, 1, "int16")
    return clips


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folder(parser)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--threads", default="2")
    args = parser.parse_args()
    auricle, threads = AURICLE, ["--threads", args.threads]
    with tempfile.TemporaryDirectory() as scratch:
        clips = cut_clips(args.folder, Path(scratch), args.requests, args.seconds)
        good = [clip for number, clip in enumerate(clips) if number % 10 != 9]
        options = ["-o", scratch, "-f", "json", "--speakers", "off", "--language", "en", *threads]
        alone, _, _ = cost([*auricle, "transcribe", *map(str, good), *options])
        expected = {clip: Transcript.load(clip.with_suffix(".json")).text for clip in good}

        command = [*auricle, "serve", "--port", "0", *threads]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = server.stderr.readline().split()[-1]
                create = openai.OpenAI(
                    base_url=f"{url}/v1", api_key="none", max_retries=0
                ).audio.transcriptions.create

                def ask(clip: Path) -> tuple[bool, float]:
                    try:
                        text = create(file=clip, model="whisper-1", language="en").text
                    except openai.BadRequestError:
                        text = None
                    return text == expected.get(clip), resident_megabytes(server.pid)

                start = time.perf_counter()
                with ThreadPoolExecutor(args.clients) as clients:
                    right, memory = zip(*clients.map(ask, clips), strict=True)
                served = time.perf_counter() - start
            finally:
                server.terminate()
    print(
        f"{sum(right)} of {len(clips)} answers are the command's text, or a refusal of a bad file"
    )
    print(f"command {alone:.0f} s, server {served:.0f} s: {alone / served:.0%} of the throughput")
    quarters = (memory[len(memory) * n // 4 - 1] for n in (1, 2, 3, 4))
    print(f"memory after each quarter: {', '.join(f'{x:.0f}' for x in quarters)} MB")


if __name__ == "__main__":
    main()
