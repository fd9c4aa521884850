"""Fitting the clustering's `merge_weights` to a speaker embedder.

Each labelled recording is clustered, and the pairs of clusters that come up for merging near the
true number of speakers are noted. A logistic regression is fitted to whether they were one person.
The pairs that come up depend on the weights, so this is repeated with the new ones.
"""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
from scipy.optimize import minimize

from auricle.base import ownership
from auricle.base.arrays import Floats
from auricle.diarization.calibration import Calibration, read_calibration
from auricle.diarization.clustering import clusterings, reliable
from auricle.diarization.embedders import TIMBRE
from auricle.diarization.span_table import SpanTable
from auricle.diarization.spans import Span
from auricle.errors import OptionError, warn
from auricle.formats import rttm_reader
from auricle.models.cards import CARD_FILE, GRAPH_FILE, Card, model_folder
from auricle.options import RuntimeOptions
from auricle.pipeline.pipeline import Pipeline
from auricle.transcript import Turn

# The best pair decides what happens next; the runners-up only steady the fit.
_RANK_WEIGHTS = (1.0, 0.3, 0.2, 0.2)
# Pairs count from this many clusters above the true number down, where merging may stop.
_MOST_SURPLUS_CLUSTERS = 5
_ROUNDS, _RIDGE = 3, 0.03
_SUBSETS = 2
# A wrong step costs more where both clusters hold much speech, up to this.
_FULL_SECONDS = 20.0


class LabelledSpans(NamedTuple):
    """The spans of one recording, and who really speaks in them."""

    spans: list[Span]
    seconds: Floats
    """(spans, speakers): how long each reference speaker talks in each span."""


def calibrate(
    folders: Sequence[Path], output: Path | None, **models: Unpack[RuntimeOptions]
) -> list[float]:
    """Fit the weights on the WAV files in `folders`, each of which has an RTTM file beside it.

    A timbre network is copied into `output`, with the weights in its card. An ONNX file has no
    card, so nothing is written for it. Returns the weights, to two decimals.
    """
    embedder = model_folder(models.get("speaker_model") or TIMBRE)
    card = Card.load(embedder, TIMBRE) if embedder.is_dir() else None
    if card and not output:
        raise OptionError("give -o, the folder for the calibrated model")
    if card and output:
        ownership.check([output / GRAPH_FILE, output / CARD_FILE])
    references = _references(folders)
    pipeline, rng = Pipeline(**models), np.random.default_rng(0)
    recordings: list[LabelledSpans] = []
    for path, turns in references.items():
        if spans := pipeline.voice_spans(path):
            recordings += _with_subsets(rng, LabelledSpans(spans, seconds_by_speaker(spans, turns)))
    first = read_calibration(Calibration, TIMBRE, card).merge_weights
    weights = fit_weights(recordings, first)
    if card and output:
        calibration = card.calibration | {"merge_weights": weights}
        with ownership.publishing(output, last=CARD_FILE) as stage:
            shutil.copyfile(embedder / GRAPH_FILE, stage / GRAPH_FILE)
            replace(card, calibration=calibration).save(stage)
    elif output:
        warn(f"{embedder} has no card to hold the weights, so nothing is written to {output}")
    return weights


def fit_weights(recordings: Sequence[LabelledSpans], first: Sequence[float]) -> list[float]:
    """The weights of `pair_features`, to two decimals, from the weights `first` on."""
    weights = np.array(first)
    for _ in range(_ROUNDS):
        weights = _refit(recordings, weights)
    return [float(weight) for weight in weights.round(2)]


def seconds_by_speaker(spans: Sequence[Span], turns: Sequence[Turn]) -> Floats:
    """(spans, speakers): how long each speaker of `turns`, by name, talks in each span."""
    names = sorted({turn.speaker for turn in turns})
    times = np.concatenate([span.times for span in spans])
    table, middles = np.zeros((len(times), len(names))), times.mean(axis=1)
    order = middles.argsort()
    for turn in turns:
        inside = order[slice(*middles.searchsorted([turn.start, turn.end], sorter=order))]
        table[inside, names.index(turn.speaker)] = times[inside, 1] - times[inside, 0]
    return np.add.reduceat(table, np.cumsum([0, *(len(span.times) for span in spans[:-1])]))


def _references(folders: Sequence[Path]) -> dict[Path, list[Turn]]:
    """The true turns of each recording, all read before any audio is."""
    references = {}
    for folder in folders:
        if not folder.is_dir():
            raise OptionError(f"{folder}: no such folder")
        if not (paths := list(folder.glob("[!.]*.wav"))):
            raise OptionError(f"{folder}: holds no WAV files")
        for path in paths:
            rttm = path.with_suffix(".rttm")
            if not (rttm.is_file() and (turns := rttm_reader.read(rttm))):
                raise OptionError(f"{path}: needs its true turns in {rttm.name}")
            references[path] = turns
    return dict(sorted(references.items()))


def _with_subsets(rng: np.random.Generator, recording: LabelledSpans) -> Iterator[LabelledSpans]:
    """The recording, and then random subsets of its speakers."""
    yield recording
    spans, seconds = recording
    owners = seconds.argmax(axis=1)
    for _ in range(_SUBSETS):
        speakers = rng.permutation(np.unique(owners))
        speakers = speakers[: rng.integers(len(speakers)) + 1]
        kept = np.flatnonzero(np.isin(owners, speakers))
        yield LabelledSpans([spans[index] for index in kept], seconds[kept][:, speakers])


def _likeliest_pairs(
    recording: LabelledSpans, weights: Floats
) -> Iterator[tuple[Floats, bool, float]]:
    """For each pair that is up for merging: its features, if it is one person, and its weight."""
    chosen = reliable(recording.spans)
    table, seconds = SpanTable.of([recording.spans[x] for x in chosen]), recording.seconds[chosen]
    for step in clusterings(table, weights.tolist()):
        if (count := len(step.log_odds)) <= seconds.shape[1] + _MOST_SURPLUS_CLUSTERS:
            owners = [seconds[step.labels == label].sum(axis=0).argmax() for label in range(count)]
            pairs = np.transpose(np.triu_indices(count, 1))
            ranked = pairs[np.argsort(-step.log_odds[*pairs.T], kind="stable")]
            sizes = np.sqrt(np.bincount(step.labels, table.seconds).clip(max=_FULL_SECONDS))
            for (first, second), weight in zip(ranked, _RANK_WEIGHTS, strict=False):
                same = owners[first] == owners[second]
                yield step.features[first, second], same, weight * min(sizes[[first, second]])


def _refit(recordings: Sequence[LabelledSpans], weights: Floats) -> Floats:
    """One weighted logistic regression, on the pairs that `weights` bring up."""
    if not (rows := [row for x in recordings for row in _likeliest_pairs(x, weights)]):
        raise OptionError("the recordings hold too little speech to fit the clustering on")
    features, same, importance = map(np.array, zip(*rows, strict=True))
    signed = features * np.where(same, 1, -1)[:, None]
    fitted = minimize(lambda w: importance @ np.logaddexp(0, -signed @ w) + _RIDGE * w @ w, weights)
    return np.asarray(fitted.x)
