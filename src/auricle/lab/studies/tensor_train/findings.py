"""Reading one model's scores out of the results."""

import math
from typing import Any

import numpy as np

from auricle.lab.studies.paired import t_interval
from auricle.lab.studies.results import Results
from auricle.lab.studies.tensor_train.plan import DENSE, PERPLEXITY, TASKS, Arm, Job


class Findings:
    """The results of one model, by arm and test."""

    def __init__(self, results: Results, model: str) -> None:
        self._results, self.model = results, model
        self.name = model.rstrip("/").rpartition("/")[2].replace("|", " ")

    def parts(self, arm: Arm, test: str, figure: str | None = None) -> dict[int, Any]:
        """A figure for each part that was scored; by default the test's score."""
        figure = figure or ("loss" if test == PERPLEXITY else "accuracy")
        return self._results.by_seed(Job(self.model, arm, test).name, figure)

    def table_figure(self, arm: Arm, figure: str) -> Any:
        """A figure of the compressed table, or None if the arm has not run."""
        return next(
            (x for t in (PERPLEXITY, *TASKS) for x in self.parts(arm, t, figure).values()), None
        )

    def score(self, arm: Arm, test: str, among: dict[int, Any] | None = None) -> float:
        """The mean over all items of the parts that were scored, or of those `among` them."""
        scores, counts = self.parts(arm, test), self.parts(arm, test, "count")
        parts = list(scores if among is None else among)
        return float(np.average([scores[p] for p in parts], weights=[counts[p] for p in parts]))

    def shared(self, arm: Arm, test: str) -> dict[int, float]:
        """The arm's score less the dense model's, on each part that both have."""
        own, dense = self.parts(arm, test), self.parts(DENSE, test)
        return {part: own[part] - dense[part] for part in own if part in dense}

    def perplexity_ratio(self, arm: Arm, parts: int | None = None) -> float | None:
        """The arm's perplexity over dense, on the parts that both have or the first `parts`."""
        shared = dict(list(self.shared(arm, PERPLEXITY).items())[:parts])
        if not shared:
            return None
        return perplexity(
            self.score(arm, PERPLEXITY, shared) - self.score(DENSE, PERPLEXITY, shared)
        )

    def interval(self, arm: Arm, test: str) -> tuple[float, float] | None:
        """The 95% interval of the arm's score less the dense model's, over their shared parts."""
        return t_interval(list(self.shared(arm, test).values()))


def perplexity(loss: float) -> float:
    """The perplexity of a loss in nats, capped where a float would overflow."""
    return math.exp(min(loss, 700))


def change(factor: float | None) -> str:
    """A factor as text: a change in percent, or from 2 on as so many times."""
    if factor is None:
        return ""
    return f"{factor - 1:+z.1%}" if factor < 2 else f"{factor:.3g} times"
