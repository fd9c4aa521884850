"""The paired protocol's statistics: arms share each seed, and are compared seed by seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from auricle.errors import OptionError

PRIMARY_SEEDS, EXPLORATORY_SEEDS, MOST_PRIMARY = 7, 2, 3
# The exact test goes through every way to flip the signs, two to this power.
_MOST_PAIRS = 16
_LEVEL, _POWER = 0.05, 0.8

BySeed = Mapping[int, float]


@dataclass(frozen=True)
class Contrast:
    """The difference of one arm from another, seed by seed, with its statistics."""

    name: str
    differences: dict[int, float]
    """For each seed that both arms have."""
    mean: float
    interval: tuple[float, float] | None
    """The 95% t interval; None for a single pair."""
    p: float
    """Two-sided and exact, from all flips of sign."""
    holm: float | None = None
    """`p` corrected over the primary contrasts; None for an exploratory one."""

    @property
    def smallest_effect(self) -> float:
        """The true difference that the primary seeds would show four times in five, at this spread.

        After Holm's correction over three contrasts, all seven pairs must agree in sign.
        """
        spread = np.std(list(self.differences.values()), ddof=1) if self.interval else np.inf
        return float(stats.norm.ppf(_POWER ** (1 / PRIMARY_SEEDS)) * spread)

    @property
    def verdict(self) -> str:
        """The finding at the 5% level: higher, lower, undecided, or exploratory if it has none."""
        if self.holm is None or len(self.differences) < PRIMARY_SEEDS:
            return "exploratory"
        if self.holm >= _LEVEL:
            return "undecided"
        return "higher" if self.mean > 0 else "lower"


def contrast(name: str, arm: BySeed, baseline: BySeed) -> Contrast:
    """`arm` less `baseline`, over the seeds that both have."""
    differences = {seed: arm[seed] - baseline[seed] for seed in sorted(arm.keys() & baseline)}
    if not differences:
        raise OptionError(f"{name}: the arms have no seed in common")
    values = list(differences.values())
    return Contrast(
        name, differences, float(np.mean(values)), t_interval(values), sign_flip(values)
    )


def primary(contrasts: Sequence[Contrast]) -> list[Contrast]:
    """The contrasts that were named before any run, with Holm's correction over them."""
    if len(contrasts) > MOST_PRIMARY:
        raise OptionError(f"a study has at most {MOST_PRIMARY} primary contrasts")
    corrected = holm([item.p for item in contrasts])
    return [replace(item, holm=p) for item, p in zip(contrasts, corrected, strict=True)]


def t_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's 95% confidence interval of the mean, or None for fewer than two values."""
    if len(values) < 2:
        return None
    low, high = np.multiply(stats.t.interval(1 - _LEVEL, len(values) - 1), stats.sem(values))
    return float(np.mean(values) + low), float(np.mean(values) + high)


def sign_flip(differences: Sequence[float]) -> float:
    """The two-sided p of the exact paired permutation test, over all ways to flip the signs."""
    if len(differences) > _MOST_PAIRS:
        raise OptionError(f"the exact test takes at most {_MOST_PAIRS} pairs")
    if len(differences) < 2 or not (scale := np.abs(differences).sum()):
        return 1.0
    result = stats.permutation_test(
        [np.divide(differences, scale)],
        # Rounded, so that sums which differ only by rounding errors count as ties.
        lambda flipped, axis: np.abs(flipped.sum(axis)).round(10),
        permutation_type="samples",
        n_resamples=np.inf,
        alternative="greater",
    )
    return float(result.pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values after Holm's step-down correction, in their order. SciPy does not offer it."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(float(p), 1.0) for p in corrected]
