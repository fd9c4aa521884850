"""The emotion models on CREMA-D's test speakers, and on ordinary talk.

python benchmarks/emotion.py clips CREMA-D     # each clip alone, with both models
python benchmarks/emotion.py joined CREMA-D    # the same clips as one recording, transcribed
python benchmarks/emotion.py talk [FOLDER]     # labels of ordinary talk, and the time they take
"""

import time
from collections import Counter
from pathlib import Path

import numpy as np
from harness import SAMPLE_RATE, add_folder_argument, argument_parser, profiled, recordings

from auricle import Classification, Classifier, Pipeline
from auricle.audio.recording import read_audio
from auricle.classification.segments import SegmentClassifier, SegmentEmotions
from auricle.evaluation.classes import calibration_error, class_scores
from auricle.lab.corpora.labelled import Item, load

MODELS = ("emotion", "tiny-emotion")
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


def score_clips(items: list[Item], threads: int | None) -> None:
    """Classify each clip alone, with each model."""
    for model in MODELS:
        classifier = Classifier(model, threads=threads)
        print_scores(model, items, [classifier.classify(item.path) for item in items])


def score_joined(items: list[Item], threads: int | None) -> None:
    """Transcribe the clips as one recording, and label each by the segment overlapping it most."""
    gap = np.zeros(int(GAP_SECONDS * SAMPLE_RATE), np.float32)
    sounds = [np.concatenate([read_audio(item.path), gap]) for item in items]
    edges = np.cumsum([0, *map(len, sounds)]) / SAMPLE_RATE
    pipeline = Pipeline("base", threads=threads)
    segments = pipeline.transcribe(np.concatenate(sounds), language="en", emotion=True).segments
    starts, ends = np.array([(segment.start, segment.end) for segment in segments]).T
    overlaps = np.minimum(edges[1:, None], ends) - np.maximum(edges[:-1, None], starts)
    predictions = [segments[row.argmax()].emotion if row.max() > 0 else None for row in overlaps]
    print_scores(f"{edges[-1] / 60:.0f} minutes, {len(segments)} segments", items, predictions)


def measure_talk(paths: list[Path], threads: int | None) -> None:
    """Count each model's labels, and time transcripts with and without emotion in turn.

    The difference is less than a shared machine's drift, so the added steps are also timed alone.
    """
    pipeline, tiny = Pipeline("base", threads=threads), Classifier("tiny-emotion")
    pipeline.transcribe(paths[0], emotion=True)  # So that no timed run opens a model.
    seconds, labels = {False: 0.0, True: 0.0}, {model: Counter[str]() for model in MODELS}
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
    for model, counts in labels.items():
        print(f"{model}: {counts['neutral'] / counts.total():.1%} neutral; {dict(counts)}")
    added, alone = seconds[True] / seconds[False] - 1, sum(map(sum, steps.values()))
    print(f"CPU seconds: {seconds[False]:.1f} without, {seconds[True]:.1f} with: {added:+.1%}")
    print(f"Labelling alone: {alone:.2f} s, {alone / seconds[False]:.2%}")


def main() -> None:
    """Run one of the three tests."""
    parser = argument_parser(__doc__)
    parser.add_argument("test", choices=["clips", "joined", "talk"])
    add_folder_argument(parser, "conversations/real")
    parser.add_argument("--part", choices=["valid", "test"], default="test")
    parser.add_argument("--every", type=int, default=1, help="take every nth clip")
    parser.add_argument(
        "--by-name", action="store_true", help="join in the files' order, not at random"
    )
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    if args.test == "talk":
        measure_talk(recordings(args.folder), args.threads)
        return
    if args.folder == parser.get_default("folder"):
        parser.error("name the folder of CREMA-D")
    items = getattr(load("crema-d", args.folder), args.part)[:: args.every]
    if not args.by_name:
        items = [items[number] for number in np.random.default_rng(0).permutation(len(items))]
    (score_clips if args.test == "clips" else score_joined)(items, args.threads)


if __name__ == "__main__":
    main()
