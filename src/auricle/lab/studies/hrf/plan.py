"""The study's arms and presets. The primary contrasts were fixed before any run."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

from auricle.lab.studies.fitting import Budget
from auricle.lab.studies.paired import EXPLORATORY_SEEDS, PRIMARY_SEEDS
from auricle.nn.classifiers import MODELS
from auricle.nn.hrf import Activation

TITLES = {
    "conv-transformer": "ConvTransformer",
    "conformer": "Conformer",
    "speechformer": "SpeechFormer",
}

Control = Literal["original", "merged-start", "distilled", "pruned", "low-rank"]
COMPRESSED: tuple[Control, ...] = ("distilled", "pruned", "low-rank")
RATE_FACTORS = (0.5, 2.0)


@dataclass(frozen=True)
class Arm:
    """A lightweight model, plain unless it has a placement or is a control."""

    model: str
    placement: str = ""
    """Several are joined by +."""
    ratio: int = 8
    depth: int = 1
    activation: Activation | None = None
    control: Control | None = None
    rate_factor: float = 1.0

    @property
    def variant(self) -> str:
        """What sets the arm apart among those of its model, such as "ffn2 r8"."""
        if self.placement:
            wide = f"{self.placement} r{self.ratio}"
            return " ".join(
                filter(None, [wide, f"depth {self.depth}" * (self.depth > 1), self.activation])
            )
        return self.control or ("plain" if self.rate_factor == 1 else f"rate x{self.rate_factor:g}")

    @property
    def name(self) -> str:
        """The arm's name in the results file."""
        return f"{self.model} {self.variant}"

    @property
    def is_primary(self) -> bool:
        """Whether it is in a primary contrast: FFN2 at r = 8 against plain, by test UA."""
        return self in (Arm(self.model), Arm(self.model, "ffn2"))


@dataclass(frozen=True)
class Settings:
    """All that a run's figures depend on, besides its arm, its seed and the corpus."""

    budget: Budget
    original_budget: Budget
    """For the full-size models."""
    frames: int
    """Training takes a random stretch of at most this many frames from each clip."""
    longest: int = 1074
    """Scoring takes the first this many."""


@dataclass(frozen=True)
class Preset:
    """A size of the study. `seeds` counts those of the primary arms, and those of the others."""

    settings: Settings
    arms: tuple[Arm, ...]
    seeds: tuple[int, int] = (PRIMARY_SEEDS, EXPLORATORY_SEEDS)

    def jobs(self) -> list[tuple[Arm, int]]:
        """Every arm and seed to run: the primary arms first, and seed by seed for whole pairs."""
        jobs = [(arm, seed) for arm in self.arms for seed in range(self.seeds[not arm.is_primary])]
        return sorted(jobs, key=lambda job: (not job[0].is_primary, job[1]))


def placements(model: str) -> list[str]:
    """The layers, or sets of layers, of this model that the study widens."""
    macaron = ["ffn-m1", "ffn-m2", "ffn-m1+ffn-m2"] * (model == "conformer")
    return ["ffn2", "ffn1", "ffn1+ffn2", *macaron, "qkv", "project", "cls", "all"]


def _basic(model: str, ratios: tuple[int, ...]) -> list[Arm]:
    wide = (Arm(model, *choice) for choice in product(placements(model), ratios))
    return [Arm(model), *wide, Arm(model, control="original")]


def _sweeps_and_controls(model: str) -> list[Arm]:
    return [
        *(Arm(model, "ffn2", ratio) for ratio in (2, 4)),
        *(Arm(model, "ffn2", depth=depth) for depth in (2, 3)),
        Arm(model, "ffn2", activation="relu"),
        Arm(model, "ffn2", activation="gelu"),
        Arm(model, control="merged-start"),
        *(Arm(model, rate_factor=factor) for factor in RATE_FACTORS),
        *(Arm(model, control=control) for control in COMPRESSED),
    ]


_PAPER = Budget(120, 32, 1e-3, 1e-6)
PRESETS = {
    "small": Preset(
        Settings(
            Budget(16, 32, 4e-3, 1e-6, anneal=True), Budget(8, 32, 1e-3, 1e-6, anneal=True), 200
        ),
        (
            *_basic("conv-transformer", (8,)),
            *_basic("conformer", (8,)),
            *(arm for arm in _basic("speechformer", (8,)) if arm.is_primary or arm.control),
            *_sweeps_and_controls("conv-transformer"),
        ),
    ),
    "paper": Preset(
        Settings(_PAPER, _PAPER, 651),
        tuple(
            dict.fromkeys(
                arm
                for model in MODELS
                for arm in _basic(model, (2, 4, 8)) + _sweeps_and_controls(model)
            )
        ),
    ),
}
