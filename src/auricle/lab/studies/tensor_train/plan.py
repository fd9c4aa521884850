"""What is compressed, how, and which tests each result takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from auricle.compress.methods import AUTO, Method
from auricle.lab.studies.paired import PRIMARY_SEEDS

PERPLEXITY, QUERIES = "perplexity", "queries"
TASKS = ("sentiment", "arc-easy", "arc-challenge", "boolq", "piqa", "hellaswag")
TASK_PARTS = PRIMARY_SEEDS
"""Nothing is trained, so arms are paired by disjoint parts of the test data, and not by seeds."""
GPT2_WIDTH = 768
_FACTORISED = ("tensor-train", "svd", "tucker")


@dataclass(frozen=True)
class Arm:
    """One way to compress the token tables; without a method, the dense model."""

    method: Method | None = None
    calibrated: bool = False
    input_only: bool = False
    shuffled: bool = False
    """The control: coordinates in a random order."""

    @property
    def family(self) -> str:
        """The method's name with its marks, which is one line in the plots."""
        if self.method is None:
            return "dense"
        marks = {"calibrated": self.calibrated, "shuffled": self.shuffled}
        return ", ".join([self.method.name, *(mark for mark, on in marks.items() if on)])

    @property
    def setting(self) -> str:
        """The method's ratio, error and shape as text, as far as it has them."""
        if self.method is None:
            return ""
        ratio, error, shape = self.method.ratio, self.method.error, self.method.shape
        parts = {
            f"{ratio or 0:g}x": ratio,
            f"error {error}": error,
            "·".join(map(str, shape or ())): shape,
        }
        return ", ".join(text for text, given in parts.items() if given)

    @property
    def name(self) -> str:
        """The arm's name in the results file and the tables."""
        return ", ".join(filter(None, [self.family, self.setting, "input only" * self.input_only]))


DENSE = Arm()
DEFAULT = Arm(Method(AUTO, 6), calibrated=True)
PAPERS, SVD, TUCKER = (Arm(Method(name, 2)) for name in _FACTORISED)
OURS, OUR_SVD = (Arm(Method(name, 2), calibrated=True) for name in _FACTORISED[:2])
PAPERS_INPUT, SVD_INPUT = (Arm(Method(name, 2), input_only=True) for name in _FACTORISED[:2])
SHUFFLED = Arm(Method("tensor-train", 2), shuffled=True)
SHUFFLED_INPUT = Arm(Method("tensor-train", 2), input_only=True, shuffled=True)
FLOAT16, INT8, INT4 = (Arm(Method(name)) for name in ("float16", "int8", "int4"))

HEADLINE = (DENSE, DEFAULT, OURS)
"""Scored on all of the text."""
FIXED = (*HEADLINE, PAPERS, SVD, OUR_SVD, PAPERS_INPUT, SVD_INPUT, SHUFFLED_INPUT, INT4)
"""Scored for every model: above all the paper's ratio of 2."""
ANSWERING = (*HEADLINE, PAPERS, PAPERS_INPUT, SVD_INPUT)
TIMED = (*HEADLINE, PAPERS, PAPERS_INPUT, SVD, TUCKER, FLOAT16, INT8, INT4)
PRIMARY = (
    (PAPERS_INPUT, DENSE, PERPLEXITY),
    (PAPERS_INPUT, SVD_INPUT, "arc-challenge"),
    (PAPERS_INPUT, SVD_INPUT, "boolq"),
)
"""On the first model, and in the reading kindest to the paper: with a dense output layer."""


def sweep(ratios: Sequence[float], width: int) -> list[Arm]:
    """Every setting that is tried."""
    both = (False, True)
    factorised = [Method(name, ratio) for name in _FACTORISED for ratio in ratios]
    plain = [Method(name) for name in ("float16", "int8", "int4")]
    trains = [Method("tensor-train", error=error) for error in (0.1, 0.3, 0.5)]
    if width == GPT2_WIDTH:
        trains += [
            Method("tensor-train", 2, shape=x) for x in ((24, 32), (8, 8, 12), (2,) * 8 + (3,))
        ]
    arms = [
        *(Arm(method, calibrated) for method in factorised + plain for calibrated in both),
        *(Arm(Method("mixed", ratio), calibrated=True) for ratio in (5, 6, 8, 10, 14)),
        Arm(Method("mixed", 6)),
        SHUFFLED,
        *(Arm(method, input_only=True) for method in factorised + trains + plain[2:]),
        *(Arm(Method(name, 2), calibrated=True, input_only=True) for name in _FACTORISED),
    ]
    return list(dict.fromkeys([*FIXED, *arms]))


@dataclass(frozen=True)
class Settings:
    """What all runs in one results file share."""

    window: int
    text_parts: int
    """A part is every so-manyth window of the text."""
    items: int | None
    """The most questions of a task that a generative model is asked."""
    calibration_tokens: int = 4096
    ratios: tuple[float, ...] = (1.5, 2, 4)
    rounds: int = 10
    queries: int = 10
    """Of each arm, in each round."""
    new_tokens: int = 4
    idle_seconds: float = 3.0


@dataclass(frozen=True)
class Job:
    """One test of one arm of one model."""

    model: str
    arm: Arm
    test: str

    @property
    def name(self) -> str:
        """The job's name in the results file."""
        return f"{self.model} | {self.arm.name} | {self.test}"


@dataclass(frozen=True)
class Preset:
    """A size of the study: its models and settings."""

    models: tuple[str, ...]
    settings: Settings
    thorough: bool = False
    """Whether every model takes every test on all parts. If not, the first model alone takes the
    sweep, on one part, and the tasks, and the first two alone are scored on all the text."""

    def jobs(self, model: str, *, generative: bool, width: int) -> Iterator[tuple[Job, int]]:
        """The tests of a model with their parts: all if it is `generative`, or else sentiment."""
        rank, parts = 0 if self.thorough else self.models.index(model), self.settings.text_parts
        if not generative:
            for arm in (arm for arm in (*FIXED, TUCKER, SHUFFLED) if not arm.input_only):
                yield from ((Job(model, arm, TASKS[0]), part) for part in range(TASK_PARTS))
            return
        paired = {arm for *arms, test in PRIMARY if test == PERPLEXITY for arm in arms} | {
            *HEADLINE
        }
        for arm in FIXED if rank else sweep(self.settings.ratios, width):
            count = (
                parts
                if self.thorough
                else min(PRIMARY_SEEDS, parts)
                if arm in paired and rank < 2
                else 1
            )
            yield from ((Job(model, arm, PERPLEXITY), part) for part in range(count))
            for task in TASKS if not rank and (self.thorough or arm in ANSWERING) else ():
                yield from ((Job(model, arm, task), part) for part in range(TASK_PARTS))

    def long_jobs(self, model: str) -> Iterator[tuple[Job, int]]:
        """The headline arms on the rest of the text, part by part, so that they stay paired."""
        for part in range(self.settings.text_parts if self.models.index(model) < 2 else 0):
            yield from ((Job(model, arm, PERPLEXITY), part) for arm in HEADLINE)


_SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
PRESETS = {
    "small": Preset(
        (
            "distilbert/distilgpt2",
            "openai-community/gpt2",
            "HuggingFaceTB/SmolLM2-135M",
            _SENTIMENT,
        ),
        Settings(window=1024, text_parts=56, items=280),
    ),
    "paper": Preset(
        (
            *(f"openai-community/gpt2{size}" for size in ("", "-medium", "-large")),
            *(f"cerebras/Cerebras-GPT-{size}" for size in ("111M", "256M", "590M")),
            *(f"facebook/opt-{size}" for size in ("125m", "350m")),
            _SENTIMENT,
        ),
        Settings(window=1024, text_parts=7, items=None, ratios=(1.25, 1.5, 2, 3, 4, 8)),
        thorough=True,
    ),
}
