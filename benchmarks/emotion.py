"""The emotion models on CREMA-D's test speakers, and on ordinary talk.

python benchmarks/emotion.py clips CREMA-D     # each clip alone, with both models
python benchmarks/emotion.py joined CREMA-D    # the same clips as one recording, transcribed
python benchmarks/emotion.py talk [FOLDER]     # labels of ordinary talk, and the time they take
"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from auricle.classification.marks import SegmentMarks
from measuring import AUDIO

from auricle import Classification, Classifier, Pipeline
from auricle.audio.recording import read_audio
from auricle.audio.spectra import SAMPLE_RATE
from auricle.evaluation.classes import calibration_error, class_scores
from auricle.lab.corpora.labelled import Item, load
from auricle.pipeline import pipeline as wiring

GAP_SECONDS = 0.5


def show(name: str, items: list[Item], answers: list[Classification | None]) -> None:
    """A clip without an answer counts as wrong."""
    classes = sorted({item.label for item in items})
    predicted = [answer.label if answer else "none" for answer in answers]
    scores = class_scores([item.label for item in items], predicted, [*classes, "none"])
    pairs = [(item, answer) for item, answer in zip(items, answers, strict=True) if answer]
    error = calibration_error(
        np.array([[answer.probabilities[x] for x in classes] for _, answer in pairs]),
        np.array([classes.index(item.label) for item, _ in pairs]),
    )
    recalls = scores.confusion.diagonal()[:-1] / scores.confusion.sum(1)[:-1]
    print(
        f"{name}: UA {100 * scores.ua:.1f}, WA {100 * scores.wa:.1f}, calibration error "
        f"{100 * error:.1f}, no answer {len(items) - len(pairs)} of {len(items)}; recall "
        + ", ".join(f"{x} {100 * recall:.0f}" for x, recall in zip(classes, recalls, strict=True))
    )


def clips(items: list[Item], threads: int | None) -> None:
    for model in ("emotion", "tiny-emotion"):
        classifier = Classifier(model, threads=threads)
        show(model, items, [classifier.classify(item.path) for item in items])


def joined(items: list[Item], threads: int | None) -> None:
    """A clip gets the label of the segment that overlaps it most."""
    gap = np.zeros(int(GAP_SECONDS * SAMPLE_RATE), np.float32)
    sounds = [np.concatenate([read_audio(item.path), gap]) for item in items]
    edges = np.cumsum([0, *map(len, sounds)]) / SAMPLE_RATE
    pipeline = Pipeline(threads=threads)
    segments = pipeline.transcribe(np.concatenate(sounds), language="en", emotion=True).segments
    starts, ends = np.array([(segment.start, segment.end) for segment in segments]).T
    overlaps = np.minimum(edges[1:, None], ends) - np.maximum(edges[:-1, None], starts)
    answers = [segments[row.argmax()].emotion if row.max() > 0 else None for row in overlaps]
    show(f"{edges[-1] / 60:.0f} minutes, {len(segments)} segments", items, answers)


def timed(method: Callable, spent: list[float]) -> Callable:
    def run(*arguments):
        start, result = time.process_time(), method(*arguments)
        spent.append(time.process_time() - start)
        return result

    return run


def talk(folder: Path, threads: int | None) -> None:
    """Each file is transcribed with and without emotion, in alternating order.

    The difference is less than a shared machine's drift, so the marking is also timed by itself.
    """
    pipeline, tiny = Pipeline(threads=threads), Classifier("tiny-emotion")
    paths = sorted(path for path in folder.iterdir() if path.suffix in AUDIO)
    pipeline.transcribe(paths[0], emotion=True)
    marking: list[float] = []
    for name in ("add", "carried_to"):
        setattr(SegmentMarks, name, timed(getattr(SegmentMarks, name), marking))
    wiring.segment_evidence = timed(wiring.segment_evidence, marking)
    seconds, labels = {False: 0.0, True: 0.0}, {"emotion": Counter(), "tiny-emotion": Counter()}
    for number, path in enumerate(paths):
        samples, found = read_audio(path), {}
        for emotion in (number % 2 == 0, number % 2 == 1):
            start = time.process_time()
            found[emotion] = pipeline.transcribe(samples, emotion=emotion)
            seconds[emotion] += time.process_time() - start
        for segment in found[True].segments:
            cut = samples[int(segment.start * SAMPLE_RATE) : int(segment.end * SAMPLE_RATE)]
            for model, answer in zip(labels, (segment.emotion, tiny.classify(cut)), strict=True):
                labels[model][answer.label if answer else "none"] += 1
    for model, counts in labels.items():
        print(f"{model}: {counts['neutral'] / counts.total():.1%} neutral; {dict(counts)}")
    added = seconds[True] / seconds[False] - 1
    print(f"CPU seconds: {seconds[False]:.1f} without, {seconds[True]:.1f} with: {added:+.1%}")
    print(f"Marking alone: {sum(marking):.2f} s, {sum(marking) / seconds[False]:.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("test", choices=["clips", "joined", "talk"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--part", choices=["valid", "test"], default="test")
    parser.add_argument("--every", type=int, default=1, help="take every nth clip")
    parser.add_argument(
        "--by-name", action="store_true", help="join in the files' order, not at random"
    )
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    if given.test == "talk":
        real = Path(os.environ.get("AURICLE_DATA", "")) / "conversations" / "real"
        return talk(given.folder or real, given.threads)
    if not given.folder:
        parser.error("name the folder of CREMA-D")
    items = getattr(load("crema-d", given.folder), given.part)[:: given.every]
    if not given.by_name:
        items = [items[number] for number in np.random.default_rng(0).permutation(len(items))]
    return (clips if given.test == "clips" else joined)(items, given.threads)


if __name__ == "__main__":
    main()
