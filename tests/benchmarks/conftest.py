"""Running a benchmark, and data in the layouts that the benchmarks read, made from the example."""

import gzip
import importlib
import runpy
import sys

import numpy as np
import pytest

from auricle.models.cache import cache_root
from tests.helpers import RATE, ROOT, lines, silence, speech, write_media

BENCHMARKS = ROOT / "benchmarks"


@pytest.fixture
def script(monkeypatch):
    """Imports a module of benchmarks/ by its name."""
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module


@pytest.fixture
def run(script, monkeypatch, capsys):
    """Runs a script as `python benchmarks/NAME.py ...` does, in this process. Gives its output."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(BENCHMARKS / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="module")
def linked_cache(pipeline, tmp_path_factory):
    """A cache for decoded corpora, with links to the converted models in the real one."""
    pipeline.prepare()
    folder = tmp_path_factory.mktemp("cache")
    for entry in [*cache_root().glob("whisper-*-int8"), *cache_root().glob("graph-*/")]:
        (folder / entry.name).symlink_to(entry)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AURICLE_CACHE", str(folder))
        yield


def white_noise(samples, seed=0):
    return np.random.default_rng(seed).standard_normal(samples, np.float32)


def created(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def made_data(tmp_path_factory):
    """A folder like $AURICLE_DATA.

    Its conversation is 12 s long: 14 words in one voice, and then 21 in another. Its two pairs for
    denoising have white noise at 10 dB.
    """
    root = tmp_path_factory.mktemp("data")
    stem, start, rttm, stm = created(root / "conversations" / "read") / "talk-dry", 0, "", ""
    write_media(stem.with_suffix(".wav"), speech(0, 1)[0])
    for speaker, (samples, text) in enumerate(lines()[:2]):
        seconds = len(samples) / RATE
        rttm += f"SPEAKER {stem.name} 1 {start} {seconds} <NA> <NA> voice{speaker} <NA> <NA>\n"
        stm += f"{stem.name} 1 voice{speaker} {start} {start + seconds} {text}\n"
        start += seconds + 0.4
    stem.with_suffix(".rttm").write_text(rttm)
    stem.with_suffix(".stm").write_text(stm)
    for number in (0, 1):
        clean = 0.5 * lines()[number][0][: 2 * RATE]
        noisy = clean + white_noise(len(clean), number) * clean.std() / 10**0.5
        for kind, samples in (("clean", clean), ("noisy", noisy)):
            write_media(created(root / "voicebank-eighth" / kind) / f"{number}.wav", samples)
    return root


@pytest.fixture(scope="session")
def conversations(made_data):
    return made_data / "conversations" / "read"


def write_chapter(folder, voice, clips, direction=1):
    """A LibriSpeech chapter, SPEAKER/CHAPTER, whose clips repeat a voice's three lines."""
    prefix, texts = f"{folder.parent.name}-{folder.name}", {}
    for number in range(clips):
        samples, text = lines()[voice + 2 * (number % 3)]
        texts[name := f"{prefix}-{number:04d}"] = "".join(x for x in text if x not in ".,?").upper()
        write_media(created(folder) / f"{name}.flac", samples[::direction], "flac")
    (folder / f"{prefix}.trans.txt").write_text("".join(f"{x} {texts[x]}\n" for x in texts))
    return [f"librispeech\t{name}\t{folder.parent.name}\n" for name in texts]


@pytest.fixture(scope="session")
def made_corpora(tmp_path_factory):
    """A folder for `auricle train --data`, with its lists in `lists`.

    The tuning readers 1 and 2 are the example's voices. Each has two chapters of over 30 s.
    The training readers 3 and 4 are the same voices played backwards.
    """
    root, rows = tmp_path_factory.mktemp("corpora"), []
    for voice, clips in enumerate((8, 6)):
        reader = root / "librispeech" / "test-clean" / str(voice + 1)
        for chapter in ("10", "11"):
            rows += write_chapter(reader / chapter, voice, clips)
        rows += write_chapter(root / "librispeech" / "train" / str(voice + 3) / "10", voice, 3, -1)
    echo = silence(0.3)
    echo[[10, 400, 900]] = [0.9, 0.4, -0.2]
    write_media(created(root / "other") / "echo.wav", echo)
    write_media(root / "other" / "hiss.wav", 0.1 * white_noise(21 * RATE))
    lists = created(root / "lists")
    speech_list = "corpus\tid\tspeaker\n" + "".join(rows)
    (lists / "speech.tsv.gz").write_bytes(gzip.compress(speech_list.encode()))
    (lists / "noise.tsv").write_text("corpus\tid\n" + "other\thiss\n" * 2)
    (lists / "rooms.tsv").write_text("corpus\tid\n" + "other\techo\n" * 2)
    (lists / "tuning-speakers.txt").write_text("librispeech/1\nlibrispeech/2\n")
    return root


@pytest.fixture(scope="session")
def crema_d(tmp_path_factory):
    """CREMA-D with a clip for each label from a training, a validation and a test actor.

    All are calm speech, but for the sad one, which is noise. It and the angry one are named as
    being of high intensity.
    """
    folder = created(tmp_path_factory.mktemp("crema-d") / "AudioWAV")
    clips = {
        "NEU_XX": lines()[0][0],
        "ANG_HI": lines()[4][0],
        "DIS_XX": lines()[1][0][: 3 * RATE],
        "FEA_XX": lines()[2][0][: 2 * RATE],
        "HAP_XX": lines()[3][0][: 3 * RATE],
        "SAD_HI": 0.01 * white_noise(4 * RATE),
    }
    for actor in (1002, 1001, 1005):
        for name, samples in clips.items():
            write_media(folder / f"{actor}_IEO_{name}.wav", samples)
    return folder.parent
