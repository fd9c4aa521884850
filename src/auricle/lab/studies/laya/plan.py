"""The study's arms and presets. All of it was fixed before any test example was scored."""

from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from auricle.lab.studies.fitting import Budget
from auricle.lab.studies.paired import EXPLORATORY_SEEDS, PRIMARY_SEEDS

TITLES = {
    **{"fashion-mnist": "Fashion-MNIST", "cifar-10": "CIFAR-10", "imdb": "IMDB"},
    **{"crema-d": "CREMA-D", "deep": "Fashion-MNIST, deep", "images": "Frozen ViT"},
    **{"laya": "LAYA", "last": "LastLayer", "concat": "Concat", "scalar-mix": "ScalarMix"},
}
COMPARED = ("fashion-mnist", "cifar-10", "imdb", "crema-d")
"""These get all four heads. The other benchmarks get LAYA alone, at its defaults."""
RIVALS = ("last", "concat", "scalar-mix")
PRIMARY = "fashion-mnist"
"""The primary contrasts are LAYA against each rival here, by test accuracy. It is the one
benchmark whose backbone the paper's author gives."""

_WIDTHS, _TEMPERATURES, _TRANSFORMS = (96, 64, 128), (1.5, 0.5, 1.0), ("identity", "mlp")
_RATE_RANGE = 3.0


@dataclass(frozen=True)
class Choice:
    """A head with all that tuning may set."""

    head: str
    rate_factor: float = 1.0
    options: dict[str, Any] = field(default_factory=dict)


def candidates(head: str, count: int) -> list[Choice]:
    """The settings that tuning tries for a head.

    Trial n has the same learning rate for every head, and the next point of the head's grid.
    """
    grid: list[dict[str, Any]] = [{}] if head == "last" else [{"width": x} for x in _WIDTHS]
    if head == "laya":
        rest = list(product(_TEMPERATURES, _TRANSFORMS, (2, 1)))
        rest[1:] = [rest[n] for n in 1 + np.random.default_rng(0).permutation(len(rest) - 1)]
        grid = []
        for number in range(len(rest) * len(_WIDTHS)):
            width = _WIDTHS[number % len(_WIDTHS)]
            temperature, transform, times = rest[(number + number // len(rest)) % len(rest)]
            grid.append(
                {
                    "width": width,
                    "temperature": temperature,
                    "transform": transform,
                    "scorer_width": times * width,
                }
            )
    # Steps of the golden ratio spread any number of trials evenly over the range.
    places = (0.5 + np.arange(count) * (5**0.5 - 1) / 2) % 1
    return [
        Choice(head, round(float(_RATE_RANGE ** (2 * place - 1)), 3), grid[number % len(grid)])
        for number, place in enumerate(places)
    ]


def ablations(tuned: Choice) -> dict[str, Choice]:
    """LAYA with one of psi, tau and w changed."""
    own = tuned.options
    changes: list[tuple[str, Any]] = [
        *(("transform", x) for x in _TRANSFORMS),
        *(("temperature", x) for x in sorted(_TEMPERATURES)),
        *(("scorer_width", times * own["width"]) for times in (1, 2)),
    ]
    return {
        f"{name} {value}": replace(tuned, options=own | {name: value})
        for name, value in changes
        if own[name] != value
    }


@dataclass(frozen=True)
class Benchmark:
    """How the models of one data set are built, trained and tuned."""

    budget: Budget
    widths: tuple[int, ...] = ()
    """Of the backbone's blocks, where it has one to train. IMDB's first is its embedding's."""
    size: int = 0
    """The side of an image, or the words of the vocabulary."""
    trials: int = 1
    """How many settings each head may try."""


@dataclass(frozen=True)
class Settings:
    """All that a run's figures depend on, besides its arm, its seed and the data."""

    benchmarks: dict[str, Benchmark]
    vit: str
    images_per_class: int | None = None
    encoder: str = "openai/whisper-base"


@dataclass(frozen=True)
class Preset:
    """A size of the study. `seeds` counts those of the primary benchmark, and of all else."""

    settings: Settings
    ablated: tuple[str, ...]
    seeds: tuple[int, int] = (PRIMARY_SEEDS, EXPLORATORY_SEEDS)


def _small(epochs: int, rate: float, weight_decay: float = 0.0) -> Budget:
    return Budget(epochs, 128, rate, weight_decay, anneal=True)


_PAPER = Budget(50, 128, 3e-4, patience=5)
PRESETS = {
    "small": Preset(
        Settings(
            {
                "fashion-mnist": Benchmark(_small(6, 2e-3), (256, 128, 64), trials=4),
                "deep": Benchmark(_small(6, 2e-3), (128,) * 8),
                "imdb": Benchmark(_small(5, 3e-3), (32, 64, 32), 10_000, trials=4),
                "crema-d": Benchmark(_small(15, 5e-4), trials=4),
                "images": Benchmark(_small(20, 1e-3), size=98),
                "cifar-10": Benchmark(_small(5, 6e-3), (16, 24, 48), 16, trials=3),
            },
            "facebook/dinov2-small",
            200,
        ),
        ablated=("fashion-mnist", "imdb", "crema-d"),
    ),
    "paper": Preset(
        Settings(
            {
                "fashion-mnist": Benchmark(_PAPER, (512, 256, 128), trials=36),
                "deep": Benchmark(_PAPER, (256,) * 8),
                "imdb": Benchmark(_PAPER, (128, 256, 128), 20_000, trials=36),
                "crema-d": Benchmark(_PAPER, trials=36),
                "images": Benchmark(_PAPER, size=224),
                "cifar-10": Benchmark(_PAPER, (32, 64, 128), 32, trials=36),
            },
            "google/vit-base-patch16-224",
        ),
        ablated=COMPARED,
    ),
}
