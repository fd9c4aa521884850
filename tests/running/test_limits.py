"""Input far past each stated limit is refused in one line, under a cap on memory and CPU time."""

import gzip
import struct

import pytest

from tests.running.checks import WORDS_ONLY

HUGE, CAP = 8 * 2**30, 2**30
pytestmark = pytest.mark.slow


def sparse(path, size=HUGE, head=b""):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(head)
        file.truncate(len(head) + size)


def wav(path, rate, channels, size):
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, rate * channels, channels, 8)
    head = b"RIFF" + struct.pack("<I", size + 36) + b"WAVEfmt " + layout
    sparse(path, size, head + b"data" + struct.pack("<I", size))


def many_voices(folder):
    for number in range(201):
        sparse(folder / "team" / f"{number}.voice", 2**20)


def bomb(folder):
    (folder / "a.txt.gz").write_bytes(gzip.compress(bytes(2**24)) * (HUGE // 2**24))


DENOISE, BATCH = "denoise a.wav -o out", "-o out --model WHISPER"
CASES = {
    "hours": (lambda x: wav(x / "a.wav", 4000, 1, 4000 * 49 * 3600), DENOISE, "48 hours"),
    "rate": (lambda x: wav(x / "a.wav", 2_000_000, 1, 2**31), DENOISE, "768000 Hz"),
    "channels": (lambda x: wav(x / "a.wav", 16_000, 200, 2**31), DENOISE, "64 channels"),
    "transcript": (lambda x: sparse(x / "a.json"), "convert a.json", "256 MiB"),
    "manifest": (lambda x: sparse(x / "a.csv"), f"batch a.csv {BATCH}", "256 MiB"),
    "packed manifest": (bomb, f"batch a.txt.gz {BATCH}", "256 MiB"),
    "card": (lambda x: sparse(x / "m" / "card.json"), "classify CLIP --model m", "64 MiB"),
    "config": (lambda x: sparse(x / "m" / "config.json"), "transcribe CLIP --model m", "64 MiB"),
    "voice": (lambda x: sparse(x / "team" / "a.voice"), "voices list team", "too large"),
    "voices": (many_voices, "voices list team", "200 voices"),
    "beams": (lambda _: None, "transcribe CLIP --beam-size 1000000000", "16"),
    "batch": (lambda _: None, "transcribe CLIP --batch-size 1000000000", "64"),
    "threads": (lambda _: None, "transcribe CLIP --threads 1000000000", "256"),
    "speakers": (lambda _: None, "transcribe CLIP --speakers 1000000000", "100"),
}


@pytest.mark.parametrize("case", CASES)
def test_past_a_limit(run, clip, small_whisper, case, tmp_path):
    make, command, cause = CASES[case]
    make(tmp_path)
    words = [{"CLIP": clip, "WHISPER": small_whisper}.get(x, x) for x in command.split()]
    outcome = run(tmp_path, *words, *WORDS_ONLY * ("WHISPER" in command), memory=CAP)
    assert outcome.status in (1, 2)
    (line,) = outcome.messages
    assert cause in line
    assert not list(tmp_path.glob("out/*"))
