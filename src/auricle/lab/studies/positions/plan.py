"""The study's arms and presets. All of it was fixed before any test recording was scored."""

from dataclasses import dataclass, replace
from itertools import product

from auricle.lab.studies.paired import EXPLORATORY_SEEDS, PRIMARY_SEEDS
from auricle.nn.enhancement import TARGETS
from auricle.nn.enhancer import PAPER, EnhancerSize
from auricle.nn.positions import SCHEMES

WINDOW, DISTANCE_ONLY = "window", "distance-only"
"""Controls: no positions but a hard window, and LearnLin's bias with no content attention."""
UNPROCESSED = "unprocessed"
WINDOW_FRAMES = 32
SLOPE_FACTORS = (0, 0.5, 2)
TITLES = {
    **{"none": "No-Pos", "sinusoidal": "Sinusoidal", "bert": "BERT-Pos", "gauss": "Gauss-Bias"},
    **{"t5": "T5-Bias", "tisa": "TISA", "da": "DA-Bias", "kerple": "KERPLE", "rope": "RoPE"},
    **{"alibi": "ALiBi", "learnlin": "LearnLin", UNPROCESSED: "Unprocessed"},
    **{WINDOW: "Hard window", DISTANCE_ONLY: "Distance only"},
}


@dataclass(frozen=True)
class Arm:
    """One model to train: a position encoding, a training target and a length of clips."""

    scheme: str
    target: str = "irm"
    seconds: int = 1
    """The length of its training clips."""
    causal: bool = False

    @property
    def name(self) -> str:
        """The arm's name in the results file."""
        return f"{self.scheme} {self.target} {self.seconds}s{' causal' * self.causal}"


@dataclass(frozen=True)
class Settings:
    """All that a run's figures depend on, besides its arm, its seed and the data."""

    size: EnhancerSize
    steps: int
    batch: int
    warmup: int
    peak_rate: float
    speech_files: int | None = None
    """At most this many are used, evenly spread over the folder."""
    lengths: tuple[int, ...] = (1, 5, 10, 15, 20, 30, 60)
    """Seconds that the model is given at once. Each divides the last."""
    primary_seconds: int = 20
    snrs: tuple[int, ...] = (-5, 0, 5, 10, 15)
    recordings: int = 5
    """For each seed; they take the SNRs in turn."""
    piece_seconds: int = 10
    """Scores are taken on pieces of this length, whatever the model was given at once."""
    scored_every: int = 1


@dataclass(frozen=True)
class StrongSettings(Settings):
    """Those of a `StrongEnhancer`, which Muon trains with a rate that falls to zero."""

    weight_decay: float = 0.03


@dataclass(frozen=True)
class Preset:
    """A size of the study. `seeds` counts those of the primary arms, and those of the others."""

    settings: Settings
    arms: tuple[Arm, ...]
    rivals: tuple[str, ...] = ()
    """The primary contrasts: LearnLin against each, by PESQ at `Settings.primary_seconds`. Where
    there are two, the third is LearnLin at that length against the length that it trained on."""
    seeds: tuple[int, int] = (PRIMARY_SEEDS, EXPLORATORY_SEEDS)

    def jobs(self) -> list[tuple[Arm, int]]:
        """Every arm and seed to run, seed by seed, so that an unfinished study has whole pairs."""
        primary = [Arm(scheme) for scheme in ("learnlin", *self.rivals) if self.rivals]
        return [
            (arm, seed)
            for seed in range(max(self.seeds))
            for arm in self.arms
            if seed < self.seeds[arm not in primary]
        ]


_CONTROLS, _PAPERS_RIVALS = (Arm(WINDOW), Arm(DISTANCE_ONLY)), ("kerple", "tisa", "da")
_STRONG = StrongSettings(
    EnhancerSize(96, 4, 2, 192),
    1500,
    24,
    100,
    8e-3,
    None,
    (1, 5, 20, 60),
    recordings=10,
)
PRESETS = {
    "strong": Preset(
        _STRONG, tuple(map(Arm, ("learnlin", "kerple", WINDOW, "sinusoidal"))), ("kerple", WINDOW)
    ),
    "pilot": Preset(
        replace(_STRONG, steps=400, warmup=25, lengths=(20,), scored_every=3),
        (Arm("learnlin"), Arm("kerple")),
        ("kerple",),
        (3, 0),
    ),
    "small": Preset(
        Settings(EnhancerSize(64, 8, 2, 128), 3000, 8, 300, 4e-3, 2000, scored_every=3),
        (
            *map(Arm, SCHEMES),
            *_CONTROLS,
            *(Arm(scheme, "cirm") for scheme in ("learnlin", *_PAPERS_RIVALS)),
            *(Arm(scheme, "cirm", 2) for scheme in ("learnlin", "kerple")),
        ),
    ),
    "paper": Preset(
        Settings(PAPER, 200_000, 16, 40_000, (256 * 40_000) ** -0.5, recordings=40),
        (*(Arm(*arm) for arm in product(SCHEMES, TARGETS, (1, 2), (False, True))), *_CONTROLS),
        _PAPERS_RIVALS,
    ),
}
