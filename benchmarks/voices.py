"""How well voices are told apart and named, on LibriSpeech speakers that no model trained on.

    python benchmarks/voices.py test LibriSpeech/test-clean
    python benchmarks/voices.py tune CORPORA

A trial is two crops of 3 s from different chapters, scored by the cosine of their vectors. Naming
compares a voice of about 15 s with 15 s of other clips, as `--voice` does with a speaker.
"""

import argparse
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from measuring import SOURCES

from auricle import Pipeline
from auricle.audio.activity import FRAME
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import unit
from auricle.diarization.attribution import NAMED_ABOVE
from auricle.diarization.embedders import Embedder
from auricle.evaluation.verification import equal_error_rate, verification_error
from auricle.lab.corpora.clips import Clip
from auricle.lab.corpora.librispeech import load_voices


def crops(rng: np.random.Generator, clips: list[Clip], count: int) -> list[np.ndarray]:
    """3 s of different clips, from where their speech starts."""
    cut = [clip.samples(clip.speech.argmax() * FRAME)[: 3 * SAMPLE_RATE] for clip in clips]
    cut = [samples for samples in cut if len(samples) == 3 * SAMPLE_RATE]
    return [cut[index] for index in rng.permutation(len(cut))[:count]]


def halves(clips: list[Clip]) -> list[np.ndarray]:
    parts = (np.concatenate([[], *(x.samples() for x in clips[n::2])]) for n in range(2))
    return [part[: 15 * SAMPLE_RATE] for part in parts if len(part) >= 15 * SAMPLE_RATE]


def heard(pipeline: Pipeline, pieces: dict[tuple[str, str], list[np.ndarray]]) -> list[np.ndarray]:
    """Each piece's vector, speaker and chapter."""
    rows = [(pipeline.enrol("x", x).vector, *key) for key, found in pieces.items() for x in found]
    vectors, *names = zip(*rows, strict=True)
    return [np.array(vectors), *(np.unique(x, return_inverse=True)[1] for x in names)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["test", "tune"])
    parser.add_argument("source", type=Path)
    parser.add_argument("--crops", type=int, default=5, help="of each chapter")
    parser.add_argument("--speaker-model", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # That 3 s are little to enrol a voice with.

    readers = [x.partition("librispeech/")[2] for x in SOURCES.tuning_speakers.read_text().split()]
    given = (args.source,) if args.part == "test" else (args.source / "librispeech", readers)
    chapters, rng = defaultdict(list), np.random.default_rng(0)
    for speaker, clips in load_voices(*given).items():
        for clip in clips:
            chapters[speaker, f"{speaker}-{clip.session}"].append(clip)
    pipeline = Pipeline(threads=1, speaker_model=args.speaker_model)

    vectors, speakers, sessions = heard(
        pipeline, {k: crops(rng, x, args.crops) for k, x in chapters.items()}
    )
    own = len(Embedder(args.speaker_model)(np.ones(1)))
    parts = {"as shipped": vectors, "embedder alone": vectors[:, -own:]}
    parts |= {"speaker network alone": vectors[:, :-own]} if own < vectors.shape[1] else {}
    same, together = np.equal.outer(speakers, speakers), np.equal.outer(sessions, sessions)
    within = np.triu(~same | together, 1)
    print(f"{len(vectors)} crops, {speakers.max() + 1} speakers, {sessions.max() + 1} chapters")
    for name, part in parts.items():
        across = verification_error(part, speakers, sessions)
        one = equal_error_rate((unit(part) @ unit(part).T)[within], same[within])
        print(f"EER, {name}: {100 * across:.1f} across chapters, {100 * one:.1f} within one")

    vectors, speakers, sessions = heard(pipeline, {k: halves(x) for k, x in chapters.items()})
    same, together = np.equal.outer(speakers, speakers), np.equal.outer(sessions, sessions)
    cosines, pairs = vectors @ vectors.T, np.triu(np.ones_like(same), 1)
    for above in [NAMED_ABOVE] if args.part == "test" else np.arange(0.4, 0.76, 0.05):
        named = [
            100 * (cosines[pairs & x] > above).mean() for x in (together, same & ~together, ~same)
        ]
        print(
            f"Named above {above:.2f}: {named[0]:.1f}% in the same chapter, {named[1]:.1f}% in "
            f"another, and {named[2]:.2f}% of strangers"
        )


if __name__ == "__main__":
    main()
