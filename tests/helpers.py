"""Audio and checks that several test files share."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import av
import jiwer
import numpy as np
from scipy.signal import resample_poly
from typer.testing import CliRunner

from auricle.audio.recording import read_audio
from auricle.cli import app
from auricle.formats import rttm_reader

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "interview.flac"
# Four sentences about the weather and a trip to Berlin, synthesised by eSpeak NG.
GERMAN = ROOT / "tests" / "german.mp3"
RATE = 16_000
STRICT_C = [
    "cc",
    "-std=c99",
    "-pedantic",
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-Wvla",
    "-Werror",
    "-O1",
]


@cache
def lines():
    """The example's six turns as (samples, text). Two voices alternate."""
    audio, texts = read_audio(EXAMPLE), EXAMPLE.with_suffix(".txt").read_text().splitlines()
    turns = rttm_reader.read(EXAMPLE.with_suffix(".rttm"))
    clips = [audio[int(turn.start * RATE) : int(turn.end * RATE)] for turn in turns]
    return list(zip(clips, texts, strict=True))


def speech(*numbers, pause=0.4):
    """Some of the example's turns, joined, with their text."""
    parts = [part for number in numbers for part in (lines()[number][0], silence(pause))]
    return np.concatenate(parts), " ".join(lines()[number][1] for number in numbers)


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def music(seconds, seed=0):
    """Plucked chords with overtones, over a drum."""
    rng, time = np.random.default_rng(seed), np.arange(RATE // 2) / RATE
    beats = []
    for _ in range(2 * seconds):
        pitches = 220 * 2 ** (rng.choice([0, 2, 4, 7, 9, 12, 16], 3) / 12)
        chord = sum(np.sin(2 * np.pi * k * p * time) / k for p in pitches for k in range(1, 6))
        beats.append(chord * np.exp(-4 * time) + rng.normal(size=len(time)) * np.exp(-40 * time))
    return 0.06 * np.concatenate(beats).astype(np.float32)


def plain(text):
    spelled = text.lower().replace("40", "forty").replace("neighbour", "neighbor")
    spelled = re.sub(r"\bto day\b", "today", spelled)
    return " ".join(re.findall(r"[a-z0-9']+", spelled))


def word_error(expected, found):
    return jiwer.wer(plain(expected), plain(found))


def similarity(a, b):
    """The correlation of two signals where both have samples; 1 if they differ only in gain."""
    count = min(len(a), len(b))
    return abs(np.corrcoef(a[:count], b[:count])[0, 1])


def at_rate(samples, rate):
    return resample_poly(samples, rate, RATE).astype(np.float32)


def write_media(path, tracks, codec="pcm_s16le", rate=RATE, *, container=None, **extras):
    """Encode one track, or a list of them: 16 kHz, (samples,) or (samples, channels).

    Extras: `options` for the muxer, `picture` ("video" or "cover"), `default` (a track's index).
    """
    tracks = tracks if isinstance(tracks, list) else [tracks]
    tracks = [at_rate(track, rate).reshape(-1, *(track.shape[1:] or (1,))) for track in tracks]
    with (
        Path(path).open("wb") as file,
        av.open(file, "w", format=container, container_options=extras.get("options")) as output,
    ):
        picture = _add_picture(output, extras["picture"]) if "picture" in extras else None
        streams = [output.add_stream(codec, rate, layout=f"{t.shape[1]}c") for t in tracks]
        if "default" in extras:
            streams[extras["default"]].disposition = av.stream.Disposition.default.value
        if picture:
            frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")
            output.mux([*picture.encode(frame), *picture.encode(None)])
        for stream, track in zip(streams, tracks, strict=True):
            for start in range(0, len(track), 4096):
                block = np.ascontiguousarray(track[start : start + 4096]).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(block, "flt", stream.layout.name)
                frame.sample_rate, frame.pts = rate, start
                output.mux(stream.encode(frame))
            output.mux(stream.encode(None))
    return path


def _add_picture(output, kind):
    stream = output.add_stream("mpeg4" if kind == "video" else "png", 1, width=32, height=32)
    if kind == "cover":
        stream.pix_fmt, stream.disposition = "rgb24", av.stream.Disposition.attached_pic.value
    return stream


def compiled(source, *flags):
    """An exported C file as a program."""
    program = source.with_name(f"program{len(flags)}")
    subprocess.run([*STRICT_C, "-DAURICLE_MAIN", *flags, source, "-o", program, "-lm"], check=True)
    return program


def run_c(program, samples):
    """Its probabilities for int16 samples, or None if it calls them silent."""
    done = subprocess.run(
        [program],
        input=samples.tobytes(),
        capture_output=True,
        env={"ASAN_OPTIONS": "detect_leaks=0"},
    )
    if done.stderr == b"the input is silent\n":
        return None
    assert (done.returncode, done.stderr) == (0, b"")
    rows = (line.split(" ", 1) for line in done.stdout.decode().splitlines())
    return {label: float(chance) for chance, label in rows}


def check_published_tables(study, folder, presets=None):
    """Check that a study's page shows what the command makes of its runs. Returns the reports.

    `presets` gives the subfolder that holds each preset's runs.
    """
    published, text = ROOT / "docs" / "studies" / study, ""
    for preset, place in (presets or {"small": ""}).items():
        (output := folder / preset).mkdir()
        shutil.copy(published / place / "results.jsonl", output)
        command = ["study", study, "-o", str(output), "--preset", preset]
        assert CliRunner().invoke(app, command).exit_code == 0
        text += (output / "report.md").read_text(encoding="utf-8")
    measured = published.with_suffix(".md").read_text(encoding="utf-8").partition("## Results")[2]
    rows = [line for line in measured.splitlines() if line.startswith("|")]
    assert len(rows) > 40
    assert set(rows) <= set(text.splitlines())
    return text


class Pipe:
    """Bytes that come a few at a time and cannot be read again."""

    def __init__(self, data):
        self._data = memoryview(data)

    def read(self, size):
        taken, self._data = self._data[: min(size, 999)], self._data[min(size, 999) :]
        return bytes(taken)
