"""How well voices are told apart and named, on LibriSpeech speakers that no model trained on.

    python benchmarks/voices.py test LibriSpeech/test-clean
    python benchmarks/voices.py tune CORPORA

A trial is two crops of 3 s from different chapters, scored by the cosine of their embeddings.
Naming compares a voice of about 15 s with 15 s of other clips, as `--voice` does with a speaker.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import SAMPLE_RATE, add_lists_argument, argument_parser, tuning_readers

from auricle import AuricleWarning, Pipeline
from auricle.diarization.embedders import open_embedder
from auricle.evaluation.verification import equal_error_rate
from auricle.lab.corpora.clips import Clip
from auricle.lab.corpora.librispeech import load_voices
from auricle.runtime.workers import Job

CROP_SAMPLES, VOICE_SAMPLES = 3 * SAMPLE_RATE, 15 * SAMPLE_RATE
TUNING_THRESHOLDS = np.arange(0.4, 0.76, 0.05)


class Embeddings(NamedTuple):
    """The embeddings of n pieces of speech, and where each piece comes from."""

    vectors: np.ndarray
    """(n, size)."""
    speakers: np.ndarray
    """(n,): a number for each speaker."""
    chapters: np.ndarray
    """(n,): a number for each chapter of each speaker."""

    def pairs(self, columns: slice = slice(None)) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair: the cosine of these `columns`, and if it is of one speaker and chapter."""
        vectors = self.vectors[:, columns]
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        a, b = np.triu_indices(len(vectors), 1)
        cosines = (vectors @ vectors.T)[a, b]
        return cosines, self.speakers[a] == self.speakers[b], self.chapters[a] == self.chapters[b]


def crops(rng: np.random.Generator, clips: list[Clip], count: int) -> list[np.ndarray]:
    """The first 3 s from where the speech starts, of up to `count` random clips that have them."""
    spoken = (clip.frames(clip.speech.argmax(), len(clip.speech)) for clip in clips)
    cut = [x.samples(0, CROP_SAMPLES) for x in spoken if len(x.stored) >= CROP_SAMPLES]
    return [cut[index] for index in rng.permutation(len(cut))[:count]]


def halves(clips: list[Clip]) -> list[np.ndarray]:
    """The first 15 s of the even clips and of the odd clips, where they are that long."""
    parts = (np.concatenate([[], *(clip.samples() for clip in clips[n::2])]) for n in range(2))
    return [part[:VOICE_SAMPLES] for part in parts if len(part) >= VOICE_SAMPLES]


def embed(pipeline: Pipeline, pieces: Mapping[tuple[str, str], list[np.ndarray]]) -> Embeddings:
    """Enrol each piece of speech as a voice. The pieces are given by speaker and chapter."""
    with warnings.catch_warnings(action="ignore", category=AuricleWarning):  # Of too little speech.
        rows = [(pipeline.enrol("x", x).vector, *key) for key, own in pieces.items() for x in own]
    vectors, *names = zip(*rows, strict=True)
    return Embeddings(np.array(vectors), *(np.unique(x, return_inverse=True)[1] for x in names))


def print_verification(found: Embeddings, embedder_size: int) -> None:
    """Print the equal error rates of the embeddings, whose last columns are the embedder's."""
    parts = {"as shipped": slice(None), "embedder alone": slice(-embedder_size, None)}
    if embedder_size < found.vectors.shape[1]:
        parts["speaker network alone"] = slice(-embedder_size)
    speakers, chapters = found.speakers.max() + 1, found.chapters.max() + 1
    print(f"{len(found.vectors)} crops, {speakers} speakers, {chapters} chapters")
    for name, columns in parts.items():
        cosines, same_speaker, same_chapter = found.pairs(columns)
        across, within = (
            100 * equal_error_rate(cosines[trials], same_speaker[trials])
            for trials in (~same_chapter, same_chapter | ~same_speaker)
        )
        print(f"EER, {name}: {across:.1f} across chapters, {within:.1f} within one")


def print_naming(found: Embeddings, thresholds: Iterable[float]) -> None:
    """Print how often a voice's name goes to its owner and to strangers, at each threshold."""
    cosines, same_speaker, same_chapter = found.pairs()
    kinds = (same_chapter, same_speaker & ~same_chapter, ~same_speaker)
    for threshold in thresholds:
        within, across, strangers = ((cosines[kind] > threshold).mean() for kind in kinds)
        print(
            f"Named above {threshold:.2f}: {within:.1%} in the same chapter, {across:.1%} in "
            f"another, and {strangers:.2%} of strangers"
        )


def main() -> None:
    """Print the figures for telling voices apart, and then those for naming."""
    parser = argument_parser(__doc__)
    parser.add_argument("part", choices=["test", "tune"])
    parser.add_argument("source", type=Path)
    parser.add_argument("--crops", type=int, default=5, help="of each chapter")
    parser.add_argument("--speaker-model", type=Path)
    add_lists_argument(parser)
    args = parser.parse_args()

    embedder = open_embedder(args.speaker_model)
    if args.part == "test":
        voices, thresholds = load_voices(args.source), [embedder.calibration.name_threshold]
    else:
        voices = load_voices(args.source / "librispeech", tuning_readers(args.lists))
        thresholds = TUNING_THRESHOLDS
    chapters, rng = defaultdict(list), np.random.default_rng(0)
    for speaker, clips in voices.items():
        for clip in clips:
            chapters[speaker, f"{speaker}-{clip.session}"].append(clip)

    pipeline = Pipeline(threads=1, speaker_model=args.speaker_model)
    short = embed(pipeline, {key: crops(rng, x, args.crops) for key, x in chapters.items()})
    print_verification(short, len(embedder.embed(np.ones(SAMPLE_RATE, np.float32), Job())))
    print_naming(embed(pipeline, {key: halves(x) for key, x in chapters.items()}), thresholds)


if __name__ == "__main__":
    main()
