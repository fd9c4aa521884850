"""Auricle's clustering beside average linkage, spectral clustering and VBx, on the same spans.

    python benchmarks/clustering.py CORPORA --tune tune/* --score $AURICLE_DATA/conversations/re*

Each of the others gets the settings with the lowest mean DER on the `--tune` folders. Their spans
that are too short to found a cluster are then assigned as Auricle's are. VBx follows Landini et
al. 2022, with a two-covariance PLDA fitted on crops of the timbre network's training voices.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from harness import ROOT, argument_parser, read_turns, recordings, speaker_cells, table
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigh
from scipy.special import softmax

from auricle import Pipeline, Turn
from auricle.base.arrays import unit
from auricle.diarization.clustering import assigned, cluster, reliable
from auricle.diarization.embedders import TIMBRE, open_embedder
from auricle.diarization.spans import Span
from auricle.diarization.turns import span_turns
from auricle.diarization.ward import renumbered, ward
from auricle.evaluation.speakers import speaker_errors
from auricle.lab.corpora.material import load_material
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.timbre.data import CropPairs, TimbreSettings
from auricle.models.cards import GRAPH_FILE, SHIPPED
from auricle.options import SpeakerCount
from auricle.runtime.sessions import Session

Labelled = list[tuple[list[Span], list[Turn]]]
"""The spans and the true turns of each recording of a folder."""
Method = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From (n, size) embeddings in the order of time, and their seconds, to (n,) labels."""

MOST_SPEAKERS = 50


def average_linkage(vectors: np.ndarray, _: np.ndarray, distance: float) -> np.ndarray:
    """Merge until the mean cosine distance between any two clusters is above `distance`."""
    return fcluster(linkage(vectors, "average", "cosine"), distance, "distance")


def spectral(vectors: np.ndarray, _: np.ndarray, share: float, fewest: int) -> np.ndarray:
    """Link each span to its nearest few, and count by the Laplacian's largest eigengap."""
    affinity = (vectors @ vectors.T).clip(0)
    kept = min(max(round(share * len(vectors)), fewest), len(vectors))
    affinity *= affinity >= np.sort(affinity)[:, -kept, None]
    affinity = (affinity + affinity.T) / 2
    values, axes = eigh(np.diag(affinity.sum(axis=1)) - affinity)
    count = int(np.diff(values[: MOST_SPEAKERS + 1]).argmax()) + 1
    return ward(axes[:, :count], np.ones(len(vectors)), count)


class Plda:
    """Maps embeddings to where a speaker's vary by one, and speakers' means by `between`."""

    def __init__(self, pairs: np.ndarray, shrinkage: float) -> None:
        """`pairs` is (n, 2, size): two embeddings of each of n voices."""
        self._mean, size = pairs.mean(axis=(0, 1)), pairs.shape[2]
        within = np.cov((pairs[:, 0] - pairs[:, 1]).T) / 2
        between = np.cov(pairs.mean(axis=1).T) - within / 2
        within = (1 - shrinkage) * within + shrinkage * np.trace(within) / size * np.eye(size)
        between, self._axes = eigh(between, within)
        self.between = between.clip(1e-6)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """(n, size) to (n, size)."""
        return (vectors - self._mean) @ self._axes


def vbx(vectors: np.ndarray, seconds: np.ndarray, plda: Plda, fa: float, fb: float) -> np.ndarray:
    """Variational Bayes from too many clusters on; those that are not needed fade out.

    Each span is one draw, as in pyannote's variant, so the hidden Markov model is a mixture.
    """
    evidence = fa * seconds[:, None]
    rho = plda(vectors) * np.sqrt(plda.between)
    first = ward(vectors, seconds, min(max(len(vectors) // 5, 14), 2 * MOST_SPEAKERS))
    gamma = softmax(7 * np.eye(first.max() + 1)[first], axis=1)
    for _ in range(30):
        weights = gamma * evidence / fb
        variance = 1 / (1 + weights.sum(axis=0)[:, None] * plda.between)
        alpha = variance * (weights.T @ rho)
        log_likelihood = evidence * (rho @ alpha.T - 0.5 * (variance + alpha**2) @ plda.between)
        gamma = softmax(log_likelihood + np.log(gamma.mean(axis=0) + 1e-12), axis=1)
    return gamma.argmax(axis=1)


def training_pairs(corpora: Path, recipe: Recipe, count: int) -> np.ndarray:
    """(count, 2, size): the shipped network's embeddings of two crops of one training voice."""
    settings = replace(recipe.settings_as(TimbreSettings), speeds=(1.0,), company=1)
    material = load_material(settings.sources.relative_to(recipe.folder), corpora, tuning=False)
    crops, session = (
        CropPairs(material, settings, 0, count, 1),
        Session(SHIPPED / TIMBRE / GRAPH_FILE),
    )
    return unit(np.array([session.run(input=crops[n][0].numpy())[-1] for n in range(count)]))


def candidates(pairs: np.ndarray) -> dict[str, dict[str, Method]]:
    """Each method with each of the settings that are tried."""
    pldas = {shrinkage: Plda(pairs, shrinkage) for shrinkage in (0.3, 0.8)}
    return {
        "Average linkage": {
            f"distance {x:.2f}": partial(average_linkage, distance=x)
            for x in np.arange(0.45, 0.9, 0.05)
        },
        "Spectral": {
            f"nearest {share:.0%}, at least {fewest}": partial(spectral, share=share, fewest=fewest)
            for share, fewest in product((0.05, 0.15, 0.3), (4, 6, 10))
        },
        "VBx with PLDA": {
            f"shrinkage {x}, Fa {fa}, Fb {fb}": partial(vbx, plda=pldas[x], fa=fa, fb=fb)
            for x, fa, fb in product(pldas, (0.03, 0.1, 0.3), (0.1, 0.3, 1, 3))
        },
    }


def labels_by(method: Method, spans: Sequence[Span]) -> list[int]:
    """Cluster the reliable spans by `method`, and assign the others."""
    chosen = reliable(spans)
    vectors, seconds = (
        np.array([getattr(spans[n], x) for n in chosen]) for x in ("vector", "seconds")
    )
    return assigned(spans, chosen, renumbered(method(vectors, seconds) if len(chosen) > 1 else [0]))


def turns_by(labeller: Callable, folder: Labelled) -> tuple[list[list[Turn]], list[list[Turn]]]:
    """The true and the found turns of each recording."""
    found = [span_turns(spans, labeller(spans)) if spans else [] for spans, _ in folder]
    return [true for _, true in folder], found


def mean_error(labeller: Callable, folders: Sequence[Labelled]) -> float:
    """The mean of the folders' DERs, in percent."""
    return 100 * np.mean([speaker_errors(*turns_by(labeller, x)).rate for x in folders])


def main() -> None:
    """Print a row for each method, with its best settings."""
    parser = argument_parser(__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--tune", type=Path, nargs="+", required=True)
    parser.add_argument("--score", type=Path, nargs="+", required=True)
    parser.add_argument("--recipe", type=Path, default=ROOT / "recipes" / "timbre.toml")
    parser.add_argument("--pairs", type=int, default=2000, help="of crops, for the PLDA")
    args = parser.parse_args()
    pipeline = Pipeline()
    tuning, scored = (
        [[(pipeline.voice_spans(x), read_turns(x)) for x in recordings(y)] for y in folders]
        for folders in (args.tune, args.score)
    )
    own = partial(cluster, count=SpeakerCount(), calibration=open_embedder().calibration)
    methods, rows = {"Auricle": {"as shipped": own}}, []
    for name, tried in candidates(
        training_pairs(args.corpora, Recipe.read(args.recipe), args.pairs)
    ).items():
        methods[name] = {settings: partial(labels_by, method) for settings, method in tried.items()}
    for name, tried in methods.items():
        error, settings = min((mean_error(x, tuning), settings) for settings, x in tried.items())
        cells = ("; ".join(speaker_cells(*turns_by(tried[settings], x))) for x in scored)
        rows.append([name, settings, error, *cells])
    print(table(["Method", "Settings", "Tuning DER", *(x.name for x in args.score)], rows, 1))


if __name__ == "__main__":
    main()
