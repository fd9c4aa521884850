"""Fit `SAME_PERSON` in auricle/speakers/clustering.py to the speaker and timbre networks.

Give it folders that benchmarks/simulate.py built from the tuning speakers, never test recordings.
It clusters each one, notes the pairs of groups that come up for joining near the true count, and
fits a logistic regression to whether they were one person; then does so again with the new weights.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from auricle import Pipeline, Turn
from auricle.diarization.clustering import SAME_PERSON, groupings
from auricle.diarization.spans import Span
from auricle.formats import rttm_reader

# The best pair decides what happens next; the runners-up only steady the fit.
RANK_WEIGHTS = (1.0, 0.3, 0.2, 0.2)


def seconds_by_speaker(spans: list[Span], turns: list[Turn]) -> np.ndarray:
    names, times = (
        sorted({turn.speaker for turn in turns}),
        np.concatenate([x.times for x in spans]),
    )
    table = np.zeros((len(times), len(names)))
    for turn in turns:
        inside = slice(*times.mean(axis=1).searchsorted([turn.start, turn.end]))
        table[inside, names.index(turn.speaker)] = times[inside, 1] - times[inside, 0]
    return np.add.reduceat(table, np.cumsum([0, *(len(span.times) for span in spans[:-1])]))


def variants(rng: np.random.Generator, spans: list[Span], truth: np.ndarray):
    """The recording; and twice some of its speakers, at times one after the other."""
    yield spans, truth
    owners = truth.argmax(axis=1)
    for _ in range(2):
        speakers = rng.permutation(np.unique(owners))
        speakers = speakers[: rng.integers(len(speakers)) + 1]
        kept = np.flatnonzero(np.isin(owners, speakers))
        if rng.random() < 0.3:
            kept = kept[np.argsort(owners[kept], kind="stable")]
        yield [spans[index] for index in kept], truth[kept][:, speakers]


def decisions(spans: list[Span], truth: np.ndarray, weights: np.ndarray):
    """Yield (evidence, whether it is one person, importance) for the likeliest pairs."""
    for grouping in groupings(spans, weights=weights):
        groups = len(grouping.odds)
        if groups <= truth.shape[1] + 5:
            owners = [
                truth[grouping.labels == group].sum(axis=0).argmax() for group in range(groups)
            ]
            pairs = sorted(
                zip(*np.triu_indices(groups, 1), strict=True), key=lambda p: -grouping.odds[p]
            )
            for (a, b), importance in zip(pairs, RANK_WEIGHTS, strict=False):
                yield grouping.evidence[a, b], owners[a] == owners[b], importance


def refit(recordings: list[tuple[list[Span], np.ndarray]], weights: np.ndarray) -> np.ndarray:
    rows = [row for spans, truth in recordings for row in decisions(spans, truth, weights)]
    evidence, same, importance = map(np.array, zip(*rows, strict=True))
    signed = evidence * np.where(same, 1, -1)[:, None]
    return minimize(lambda w: importance @ np.logaddexp(0, -signed @ w) + 0.03 * w @ w, weights).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--speaker-network", type=Path)
    parser.add_argument("--speaker-model", type=Path)
    args = parser.parse_args()

    pipeline = Pipeline(speaker_network=args.speaker_network, speaker_model=args.speaker_model)
    rng, recordings = np.random.default_rng(0), []
    for path in sorted(path for folder in args.folders for path in folder.glob("*.wav")):
        if spans := pipeline.voice_spans(path):
            truth = seconds_by_speaker(spans, rttm_reader.read(path.with_suffix(".rttm")))
            recordings += variants(rng, spans, truth)
    weights = np.array(SAME_PERSON)
    for _ in range(3):
        weights = refit(recordings, weights)
    print("SAME_PERSON =", tuple(weights.round(2).tolist()))


if __name__ == "__main__":
    main()
