"""How many spoken words a detector finds, against its false alarms in read speech.

`table` lists Speech Commands as clips for `auricle train detector`, with four words as events.
`score` runs the trained model, in Python and as both forms of its C file, on the test speakers'
words with pauses between them, and on a folder of speech.
"""

import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from harness import SAMPLE_RATE, argument_parser, table

from auricle import Detector
from auricle.audio.recording import read_audio
from auricle.classification.c_export import write_c
from auricle.lab.corpora import labelled
from auricle.lab.corpora.folders import audio_files

WORDS = ("up", "down", "left", "right")
SLOT_SECONDS = 2.5
Finder = Callable[[np.ndarray], list[tuple[str, float]]]
"""Gives the label and the end of each event in 16-bit samples."""


def write_table(corpus: Path, path: Path, words: list[str]) -> None:
    """A clip's name begins with its speaker."""
    clips = sorted(corpus.resolve().glob("[!_]*/*_nohash_*.wav"))
    rows = (
        f"{x}\t{x.parent.name if x.parent.name in words else 'other'}\t{x.name.partition('_')[0]}\n"
        for x in clips
    )
    path.write_text("path\tlabel\tspeaker\n" + "".join(rows), "utf-8")


def in_c(model: Path, folder: Path, *flags: str) -> Finder:
    """The model's C file, compiled for this machine."""
    write_c(model, source := folder / "model.c")
    program = folder / f"program{len(flags)}"
    subprocess.run(["cc", "-O2", "-DAURICLE_MAIN", *flags, source, "-o", program], check=True)

    def find(samples: np.ndarray) -> list[tuple[str, float]]:
        printed = subprocess.run(
            [program], input=samples.tobytes(), capture_output=True, check=True
        )
        rows = (line.split(" ", 3) for line in printed.stdout.decode().splitlines())
        return [(label, float(end)) for _, end, _, label in rows]

    return find


def whole_numbers(samples: np.ndarray) -> np.ndarray:
    """As 16-bit samples."""
    return np.rint(samples * 32768).clip(-32768, 32767).astype(np.int16)


def spoken(items: Iterable[labelled.Item], snr: float, noise: np.ndarray) -> np.ndarray:
    """Each clip as recorded in a slot of its own, with noise `snr` dB under its loudest 0.3 s."""
    slots, size, rng = [], round(SLOT_SECONDS * SAMPLE_RATE), np.random.default_rng(0)
    for item in items:
        clip = read_audio(item.path)[: size // 2]
        energy = np.cumsum(np.pad(clip, 4800).astype(float) ** 2)
        level = ((energy[4800:] - energy[:-4800]).max() / 4800) ** 0.5
        added = noise.take(rng.integers(len(noise)) + np.arange(size), mode="wrap")
        slots.append(added * level / (added.std() + 1e-9) / 10 ** (snr / 20))
        slots[-1][size // 4 :][: len(clip)] += clip
    return whole_numbers(np.concatenate(slots))


def score(model: Path, clips: Path, speech: Path, noises: Path | None) -> None:
    """Print a row for each way to run it."""
    detector, items = Detector(model), labelled.load("own", clips).test
    labels = np.array([item.label for item in items])
    is_word = np.isin(labels, detector.labels)
    noise = np.concatenate([*map(read_audio, audio_files(noises))]) if noises else np.ones(1)
    streams = [spoken(items, snr, noise) for snr in ([np.inf, 10] if noises else [np.inf])]
    with tempfile.TemporaryDirectory() as folder:
        finders: dict[str, Finder] = {
            "Python": lambda x: [(event.label, event.end) for event in detector.listen([x])],
            "C": in_c(model, Path(folder)),
            "C, integers": in_c(model, Path(folder), "-DAURICLE_INTEGER"),
        }
        alarms, hours, files = dict.fromkeys(finders, 0), 0.0, audio_files(speech)
        for first in range(0, len(files), 100):
            samples = whole_numbers(np.concatenate([*map(read_audio, files[first : first + 100])]))
            hours += len(samples) / SAMPLE_RATE / 3600
            alarms = {name: alarms[name] + len(find(samples)) for name, find in finders.items()}
        rows = []
        for name, find in finders.items():
            heard = np.full((len(streams), len(items)), "", object)
            for row, stream in zip(heard, streams, strict=True):
                for label, end in find(stream):  # A second event in a slot makes it wrong.
                    row[min(int(end / SLOT_SECONDS), len(row) - 1)] += label
            found = " / ".join(f"{x:.1%}" for x in (heard == labels)[:, is_word].mean(axis=1))
            others = f"{(heard[0, ~is_word] != '').sum()} of {(~is_word).sum()}"
            rows.append([name, found, others, f"{alarms[name] / hours:.1f} ({alarms[name]})"])
    print(f"{is_word.sum()} words, {hours:.1f} hours of speech, threshold {detector.threshold}\n")
    header = ["Run as", "Found / at 10 dB", "Other words that fire", "False alarms an hour"]
    print(table(header, rows))


def main() -> None:
    """Run one of the two steps."""
    parser = argument_parser(__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    listing, scoring = steps.add_parser("table"), steps.add_parser("score")
    listing.add_argument("corpus", type=Path)
    listing.add_argument("clips", type=Path, help="the table to write")
    listing.add_argument("--words", nargs="+", default=WORDS)
    for name in ("model", "clips", "speech"):
        scoring.add_argument(name, type=Path)
    scoring.add_argument("--noise", type=Path, help="recordings that training did not have")
    args = parser.parse_args()
    if args.step == "table":
        write_table(args.corpus, args.clips, args.words)
    else:
        score(args.model, args.clips, args.speech, args.noise)


if __name__ == "__main__":
    main()
