"""The emotion models on CREMA-D's test speakers, and on ordinary talk.

python benchmarks/emotion.py clips CREMA-D     # each clip alone, with a head and the tiny model
python benchmarks/emotion.py joined CREMA-D    # the same clips as one recording, transcribed
python benchmarks/emotion.py talk [FOLDER]     # labels of ordinary talk, and the time they take
python benchmarks/emotion.py lean FOLDER       # for choosing the lean, on talk that is no test
"""

import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from harness import SAMPLE_RATE, add_folder_argument, argument_parser, profiled, recordings

from auricle import Classification, Classifier, Pipeline
from auricle.audio.recording import read_audio
from auricle.classification.network import EMOTION_HEADS
from auricle.classification.segments import SegmentClassifier, SegmentEmotions
from auricle.evaluation.classes import calibration_error, class_scores
from auricle.lab.corpora.labelled import Item, load

GAP_SECONDS = 0.5
EMOTION_STEPS = (SegmentClassifier.logits, SegmentEmotions.add, SegmentEmotions.carried_to)
"""What `emotion=True` adds to a transcript's work, as the head shares the encoder's pass."""


def label_of(prediction: Classification | None) -> str:
    """The predicted label, or "none" where a model gave no answer."""
    return prediction.label if prediction else "none"


def print_scores(name: str, items: list[Item], predictions: list[Classification | None]) -> None:
    """Print the accuracies and recalls in percent. A clip without an answer counts as wrong."""
    true = [item.label for item in items]
    classes = sorted(set(true))
    scores = class_scores(true, [label_of(x) for x in predictions], [*classes, "none"])
    answered = [(label, x) for label, x in zip(true, predictions, strict=True) if x]
    error = calibration_error(
        np.array([[x.probabilities[label] for label in classes] for _, x in answered]),
        np.array([classes.index(label) for label, _ in answered]),
    )
    recalls = scores.confusion.diagonal()[:-1] / scores.confusion.sum(1)[:-1]
    print(
        f"{name}: UA {100 * scores.ua:.1f}, WA {100 * scores.wa:.1f}, calibration error "
        f"{100 * error:.1f}, no answer {len(items) - len(answered)} of {len(items)}; recall "
        + ", ".join(f"{x} {100 * recall:.0f}" for x, recall in zip(classes, recalls, strict=True))
    )


def score_clips(items: list[Item], model: str, threads: int | None) -> None:
    """Classify each clip alone, with the head for `model` and with the tiny model."""
    for name in (EMOTION_HEADS[model].name, "tiny-emotion"):
        classifier = Classifier(name, threads=threads)
        print_scores(name, items, [classifier.classify(item.path) for item in items])


def score_joined(items: list[Item], model: str, threads: int | None) -> None:
    """Transcribe the clips as one recording, and label each by the segment overlapping it most."""
    gap = np.zeros(int(GAP_SECONDS * SAMPLE_RATE), np.float32)
    sounds = [np.concatenate([read_audio(item.path), gap]) for item in items]
    edges = np.cumsum([0, *map(len, sounds)]) / SAMPLE_RATE
    pipeline = Pipeline(model, threads=threads)
    segments = pipeline.transcribe(np.concatenate(sounds), language="en", emotion=True).segments
    starts, ends = np.array([(segment.start, segment.end) for segment in segments]).T
    overlaps = np.minimum(edges[1:, None], ends) - np.maximum(edges[:-1, None], starts)
    predictions = [segments[row.argmax()].emotion if row.max() > 0 else None for row in overlaps]
    print_scores(f"{edges[-1] / 60:.0f} minutes, {len(segments)} segments", items, predictions)


def measure_talk(paths: list[Path], model: str, threads: int | None) -> None:
    """Count each model's labels, and time transcripts with and without emotion in turn.

    The difference is less than a shared machine's drift, so the added steps are also timed alone.
    """
    pipeline, tiny = Pipeline(model, threads=threads), Classifier("tiny-emotion")
    pipeline.transcribe(paths[0], emotion=True)  # So that no timed run opens a model.
    seconds, labels = {False: 0.0, True: 0.0}, defaultdict[str, Counter[str]](Counter)
    with profiled(EMOTION_STEPS) as steps:
        for number, path in enumerate(paths):
            samples, transcripts = read_audio(path), {}
            for emotion in (number % 2 == 0, number % 2 == 1):
                start = time.process_time()
                transcripts[emotion] = pipeline.transcribe(samples, emotion=emotion)
                seconds[emotion] += time.process_time() - start
            for segment in transcripts[True].segments:
                cut = samples[int(segment.start * SAMPLE_RATE) : int(segment.end * SAMPLE_RATE)]
                labels["emotion"][label_of(segment.emotion)] += 1
                labels["tiny-emotion"][label_of(tiny.classify(cut))] += 1
    for name, counts in labels.items():
        print(f"{name}: {counts['neutral'] / counts.total():.1%} neutral; {dict(counts)}")
    added, alone = seconds[True] / seconds[False] - 1, sum(map(sum, steps.values()))
    print(f"CPU seconds: {seconds[False]:.1f} without, {seconds[True]:.1f} with: {added:+.1%}")
    print(f"Labelling alone: {alone:.2f} s, {alone / seconds[False]:.2%}")


def try_leans(paths: list[Path], model: str, threads: int | None) -> None:
    """Print how much of the talk each larger or smaller lean would mark, as a mean over files."""
    pipeline, margins = Pipeline(model, threads=threads), []
    for path in paths:
        found = [x.emotion.probabilities for x in pipeline.transcribe(path, emotion=True).segments]
        odds = [
            max(p for x, p in own.items() if x != "neutral") / max(own["neutral"], 1e-9)
            for own in found
        ]
        margins.append(np.log(np.maximum(odds, 1e-9)))
    for change in np.arange(-1, 1.1, 0.25):
        marked = np.mean([(own > change).mean() for own in margins])
        print(f"The card's lean {change:+.2f}: {marked:.1%} other than neutral")


def main() -> None:
    """Run one of the tests."""
    parser = argument_parser(__doc__)
    parser.add_argument("test", choices=["clips", "joined", "talk", "lean"])
    parser.add_argument("--model", choices=list(EMOTION_HEADS), default="parakeet")
    add_folder_argument(parser, "conversations/real")
    parser.add_argument("--part", choices=["valid", "test"], default="test")
    parser.add_argument("--every", type=int, default=1, help="take every nth clip")
    parser.add_argument(
        "--by-name", action="store_true", help="join in the files' order, not at random"
    )
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    if test := {"talk": measure_talk, "lean": try_leans}.get(args.test):
        test(recordings(args.folder), args.model, args.threads)
        return
    if args.folder == parser.get_default("folder"):
        parser.error("name the folder of CREMA-D")
    items = getattr(load("crema-d", args.folder), args.part)[:: args.every]
    if not args.by_name:
        items = [items[number] for number in np.random.default_rng(0).permutation(len(items))]
    (score_clips if args.test == "clips" else score_joined)(items, args.model, args.threads)


if __name__ == "__main__":
    main()
