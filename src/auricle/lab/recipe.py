"""A recipe: the TOML file that says how a model is made."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from auricle.base.text_files import read_text
from auricle.errors import FormatError, OptionError

T = TypeVar("T")

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("tasks/*/*.toml"))}
"""The recipes that lie in the models' packages, by name."""


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train: a linear warm-up, a plateau and a linear decay to zero."""

    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    warmup_share: float = 0.03
    decay_share: float = 0.5
    weight_decay: float = 0.05
    validate_every: PositiveInt = 500
    precision: Literal["32-true", "bf16-mixed"] = "32-true"

    def factor(self, step: int) -> float:
        """The share of `learning_rate` that applies at a step, counted from 0."""
        rising = (step + 1) / max(self.warmup_share * self.steps, 1)
        return max(min(rising, 1.0, (self.steps - step) / max(self.decay_share * self.steps, 1)), 0)


@dataclass(frozen=True)
class Recipe:
    """The task, seed, schedule and settings of a run, and the credits and limits for its card."""

    task: str
    seed: int
    schedule: Schedule
    settings: dict[str, Any]
    """The task's own table, which the task checks."""
    folder: Path
    """Paths in the recipe are relative to this."""
    data: list[dict[str, str]] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a TOML file, or else the built-in recipe of that name."""
        if not path.is_file():
            if str(path) not in BUILT_IN:
                names = ", ".join(sorted(BUILT_IN))
                raise OptionError(f"{path}: not a recipe file, nor one of {names}")
            path = BUILT_IN[str(path)]
        try:
            table = tomllib.loads(read_text(path))
        except FormatError as error:
            raise OptionError(str(error)) from error
        except ValueError as error:
            raise OptionError(f"{path}: not valid TOML: {error}") from error
        return checked(cls, {**table, "folder": path.resolve().parent}, str(path))

    def settings_as(self, kind: type[T]) -> T:
        """The settings as the task's dataclass. Raises `OptionError` if they do not fit it."""
        return checked(kind, self.settings, "recipe: settings")

    def with_steps(self, steps: int) -> Self:
        """The same recipe with its schedule stretched to this many steps."""
        return replace(self, schedule=replace(self.schedule, steps=steps))


def checked(kind: type[T], table: dict[str, Any], where: str) -> T:
    """Build a dataclass from a table, refusing unknown keys and wrong types."""
    try:
        return TypeAdapter(kind).validate_python(table, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        raise OptionError(f"{where}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
