"""The server under load, beside `auricle transcribe` on the same clips. Linux.

The clips are cut from a folder of recordings. By default, every tenth request is a bad file.
"""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
import openai
from harness import (
    AURICLE,
    SAMPLE_RATE,
    add_folder_argument,
    argument_parser,
    process_cost,
    recordings,
    resident_megabytes,
    write_wav,
)

from auricle import Transcript
from auricle.audio.recording import read_audio

BAD_FILES = (b"", b"not audio\n" * 100, b"RIFF" + bytes(40))


def cut(folder: Path, seconds: float) -> list[np.ndarray]:
    """The recordings in a folder as pieces of `seconds` each, at 16 kHz."""
    size, whole = round(seconds * SAMPLE_RATE), map(read_audio, recordings(folder))
    return [x[start : start + size] for x in whole for start in range(0, len(x) - size, size)]


def write_clips(paths: list[Path], pieces: list[np.ndarray], bad_every: int) -> list[Path]:
    """Write the pieces in turn, with a bad file in place of every nth. Returns the good paths."""
    good = []
    for number, (path, piece) in enumerate(zip(paths, cycle(pieces))):
        if (number + 1) % bad_every:
            good.append(write_wav(path, piece))
        else:
            path.write_bytes(BAD_FILES[number % len(BAD_FILES)])
    return good


@contextmanager
def serving(threads: int) -> Iterator[tuple[openai.OpenAI, int]]:
    """Run `auricle serve` on a free port, and give a client for it and its process id."""
    command = [*AURICLE, "serve", "--port", "0", "--model", "base", "--threads", str(threads)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            with openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0) as client:
                yield client, server.pid
        finally:
            server.terminate()


def served_text(client: openai.OpenAI, clip: Path) -> str | None:
    """The server's text for a clip, or None if it rejects the file with status 400."""
    try:
        return client.audio.transcriptions.create(file=clip, model="whisper-1", language="en").text
    except openai.BadRequestError:
        return None


def main() -> None:
    """Give the good clips to the command and all clips to the server, and compare the two."""
    parser = argument_parser(__doc__)
    add_folder_argument(parser)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--bad-every", type=int, default=10, help="every nth file is a bad one")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clips = [Path(scratch, f"{number}.wav") for number in range(args.requests)]
        good = write_clips(clips, cut(args.folder, args.seconds), args.bad_every)
        options = ["-f", "json", "--speakers", "off", "--language", "en", "--model", "base"]
        options += ["--threads", args.threads]
        alone = process_cost(*AURICLE, "transcribe", *good, "-o", scratch, *options).wall_seconds
        expected = {clip: Transcript.load(clip.with_suffix(".json")).text for clip in good}

        with serving(args.threads) as (client, pid):

            def request(clip: Path) -> tuple[bool, float]:
                return served_text(client, clip) == expected.get(clip), resident_megabytes(pid)

            start = time.perf_counter()
            with ThreadPoolExecutor(args.clients) as clients:
                right, memory = zip(*clients.map(request, clips), strict=True)
            served = time.perf_counter() - start
    print(
        f"{sum(right)} of {len(clips)} answers are right: the command's text for "
        f"{len(good)} clips, and status 400 for {len(clips) - len(good)} bad files"
    )
    print(f"command {alone:.0f} s, server {served:.0f} s: {alone / served:.0%} of the throughput")
    quarters = (memory[len(memory) * n // 4 - 1] for n in (1, 2, 3, 4))
    print(f"memory after each quarter: {', '.join(f'{x:.0f}' for x in quarters)} MB")


if __name__ == "__main__":
    main()
