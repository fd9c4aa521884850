"""The study's arms and presets. None of it was chosen by its scores on test recordings."""

from dataclasses import dataclass, field, replace

from auricle.lab.studies.fitting import Budget
from auricle.lab.studies.paired import EXPLORATORY_SEEDS, PRIMARY_SEEDS
from auricle.lab.tasks.recogniser.data import SpecAugment
from auricle.nn.hybrid import PAPER, HybridSize

PLAIN, PENALISED = "no penalty", "all layers"
"""The primary contrasts are between these two: by WER, by DER, and by the speaker's margin."""
CHANNEL = "channel head"
"""A control with no penalty, whose last head is trained to name the channel."""
TENFOLD = "all layers, tenfold"
"""Ten times the paper's weight, in case fine-tuning leaves a head less slow than it could be."""
BENCHMARK = "end-to-end"
CONDITIONS = ("1.0", "2.0", "3.0", "4.0")
SMOOTHED_FRAMES = 25


def single(layer: int) -> str:
    """The name of the arm that penalises only this layer, counted from 0."""
    return f"layer {layer + 1}"


@dataclass(frozen=True)
class Mixing:
    """How many mixtures of each condition there are."""

    train: int
    valid: int
    test: int


@dataclass(frozen=True)
class Settings:
    """All that a run's figures depend on, besides its arm, its seed and the data."""

    corpus: str
    size: HybridSize
    recognition: Budget
    """Its batch is one group of clips that holds `batch_seconds`."""
    batch_seconds: float
    beam: int
    mixing: Mixing
    diarization: Budget
    benchmark: Budget
    benchmark_size: tuple[int, int, int] = (256, 4, 512)
    """Width, layers and feed-forward width."""
    masking: SpecAugment = field(default_factory=SpecAugment)
    pieces: int | None = None
    warmup: int | None = None
    """With this, Adam and the inverse-root schedule; without, Muon and a linear decay."""
    averaged: int = 1
    penalty: float = 0.1
    channels: int = 4
    probed: int = 400
    """At most this many test clips are probed."""


@dataclass(frozen=True)
class WhisperSettings(Settings):
    """Those of fine-tuning a Whisper, whose sizes `size` repeats. Its heads are tested frozen."""

    model: str = "openai/whisper-tiny"
    test_corpus: str = "librispeech-test-clean"
    head_rate_factor: float = 25.0
    """In both arms the last heads learn so much faster, or a short run could not make them slow."""
    every: int = 4
    """Only every so many of the clips to train and to test on are taken."""


@dataclass(frozen=True)
class Preset:
    """A size of the study. `seeds` counts those of the primary arms, and those of the others."""

    settings: Settings
    seeds: tuple[int, int] = (PRIMARY_SEEDS, EXPLORATORY_SEEDS)

    @property
    def recognisers(self) -> dict[str, tuple[int, ...]]:
        """The penalised layers of each arm that trains a recogniser."""
        layers = tuple(range(self.settings.size.layers))
        if isinstance(self.settings, WhisperSettings):
            return {PLAIN: (), PENALISED: layers, TENFOLD: layers}
        return {PLAIN: (), PENALISED: layers, **{single(n): (n,) for n in layers}, CHANNEL: ()}

    def jobs(self) -> list[tuple[str, int]]:
        """Every arm and seed to run, seed by seed, so that an unfinished study has whole pairs."""
        return [
            (arm, seed)
            for seed in range(max(self.seeds))
            for arm in (*self.recognisers, BENCHMARK)
            if seed < self.seeds[arm not in (PLAIN, PENALISED)]
        ]


_WHISPER = WhisperSettings(
    "librispeech",
    HybridSize(384, 4, 1536, 4, 1536, 384, heads=6, dropout=0.0),
    Budget(1, 1, 4e-5, 0.01, anneal=True),
    30,
    1,
    Mixing(96, 24, 96),
    Budget(12, 8, 3e-3, anneal=True),
    Budget(20, 8, 2e-3, anneal=True),
    (64, 3, 128),
    SpecAugment(bands=15, time_masks=2),
    probed=200,
)
PRESETS = {
    "whisper": Preset(_WHISPER),
    "pilot": Preset(replace(_WHISPER, probed=100), (3, 0)),
    "small": Preset(
        Settings(
            "an4",
            HybridSize(64, 3, 128, 1, 128, 12, dropout=0.0),
            Budget(24, 1, 1e-2, 0.1, anneal=True),
            30,
            5,
            Mixing(192, 48, 96),
            Budget(12, 8, 3e-3, anneal=True),
            Budget(20, 8, 2e-3, anneal=True),
            (64, 3, 128),
            SpecAugment(bands=15, time_masks=2),
        )
    ),
    "paper": Preset(
        Settings(
            "librispeech",
            PAPER,
            Budget(70, 1, 2e-3, 1e-6),
            500,
            20,
            Mixing(13_900, 3000, 3000),
            Budget(20, 16, 1e-3, anneal=True),
            Budget(100, 16, 1e-3, anneal=True),
            pieces=5000,
            warmup=15_000,
            averaged=10,
            channels=8,
        )
    ),
}
