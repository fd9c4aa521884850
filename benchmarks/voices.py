"""How well voices are told apart, on LibriSpeech speakers that no model trained on.

    python benchmarks/voices.py test LibriSpeech/test-clean
    python benchmarks/voices.py tune CORPORA

A trial is two crops of 3 s from different chapters, scored by the cosine of their embeddings.
"""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import SAMPLE_RATE, add_lists_argument, argument_parser, tuning_readers

from auricle import AuricleWarning, Pipeline
from auricle.evaluation.verification import equal_error_rate
from auricle.lab.corpora.clips import Clip
from auricle.lab.corpora.librispeech import load_voices

CROP_SAMPLES = 3 * SAMPLE_RATE


class Embeddings(NamedTuple):
    """The embeddings of n pieces of speech, and where each piece comes from."""

    vectors: np.ndarray
    """(n, size)."""
    speakers: np.ndarray
    """(n,): a number for each speaker."""
    chapters: np.ndarray
    """(n,): a number for each chapter of each speaker."""

    def pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair: its cosine, and whether it is of one speaker and of one chapter."""
        a, b = np.triu_indices(len(self.vectors), 1)
        cosines = (self.vectors @ self.vectors.T)[a, b]
        return cosines, self.speakers[a] == self.speakers[b], self.chapters[a] == self.chapters[b]


def crops(rng: np.random.Generator, clips: list[Clip], count: int) -> list[np.ndarray]:
    """The first 3 s from where the speech starts, of up to `count` random clips that have them."""
    spoken = (clip.frames(clip.speech.argmax(), len(clip.speech)) for clip in clips)
    cut = [x.samples(0, CROP_SAMPLES) for x in spoken if len(x.stored) >= CROP_SAMPLES]
    return [cut[index] for index in rng.permutation(len(cut))[:count]]


def embed(pipeline: Pipeline, pieces: Mapping[tuple[str, str], list[np.ndarray]]) -> Embeddings:
    """Enrol each piece of speech as a voice. The pieces are given by speaker and chapter."""
    with warnings.catch_warnings(action="ignore", category=AuricleWarning):  # Of too little speech.
        rows = [(pipeline.enrol("x", x).vector, *key) for key, own in pieces.items() for x in own]
    vectors, *names = zip(*rows, strict=True)
    return Embeddings(np.array(vectors), *(np.unique(x, return_inverse=True)[1] for x in names))


def print_verification(found: Embeddings) -> None:
    """Print the equal error rates of the embeddings."""
    speakers, chapters = found.speakers.max() + 1, found.chapters.max() + 1
    print(f"{len(found.vectors)} crops, {speakers} speakers, {chapters} chapters")
    cosines, same_speaker, same_chapter = found.pairs()
    across, within = (
        100 * equal_error_rate(cosines[trials], same_speaker[trials])
        for trials in (~same_chapter, same_chapter | ~same_speaker)
    )
    print(f"EER: {across:.1f} across chapters, {within:.1f} within one")


def main() -> None:
    """Embed the crops of each chapter, and print the error rates."""
    parser = argument_parser(__doc__)
    parser.add_argument("part", choices=["test", "tune"])
    parser.add_argument("source", type=Path)
    parser.add_argument("--crops", type=int, default=5, help="of each chapter")
    parser.add_argument("--speaker-model", type=Path)
    add_lists_argument(parser)
    args = parser.parse_args()

    if args.part == "test":
        voices = load_voices(args.source)
    else:
        voices = load_voices(args.source / "librispeech", tuning_readers(args.lists))
    chapters, rng = defaultdict(list), np.random.default_rng(0)
    for speaker, clips in voices.items():
        for clip in clips:
            chapters[speaker, f"{speaker}-{clip.session}"].append(clip)

    pipeline = Pipeline(threads=1, speaker_model=args.speaker_model)
    print_verification(
        embed(pipeline, {key: crops(rng, x, args.crops) for key, x in chapters.items()})
    )


if __name__ == "__main__":
    main()
