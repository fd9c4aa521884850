"""The commands that need the `lab` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from auricle.errors import MissingExtraError

RecipeName = Annotated[
    Path,
    Argument(metavar="RECIPE", help="A TOML file, as in recipes/; or denoiser or causal-denoiser."),
]
Data = Annotated[Path, Option(metavar="DIR", help="Holds a folder for each corpus.")]
Speech = Annotated[
    Path | None, Option(metavar="DIR", help="Clean speech, for a denoiser.  [default: DATA/speech]")
]
Noise = Annotated[
    Path | None, Option(metavar="DIR", help="Noise, for a denoiser.  [default: DATA/noise]")
]
TorchThreads = Annotated[int | None, Option(metavar="N", min=1, help="PyTorch's threads.")]


def train(
    recipe: RecipeName,
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="The run's folder. A run in it goes on.")
    ],
    data: Data = Path(),
    speech: Speech = None,
    noise: Noise = None,
    steps: Annotated[
        int | None, Option(metavar="N", min=1, help="How long to train.  [default: the recipe's]")
    ] = None,
    start_from: Annotated[
        Path | None,
        Option(metavar="DIR", help="An exported model, or a shipped one's name, to begin from."),
    ] = None,
    device: Annotated[str, Option(metavar="auto|cpu|cuda|mps", help="Where to train.")] = "auto",
    workers: Annotated[int, Option(metavar="N", min=0, help="Processes that make examples.")] = 1,
    threads: TorchThreads = None,
) -> None:
    """Train a model from a recipe, and export it to DIR/model."""
    with needing_lab():
        from auricle.lab import training
        from auricle.lab.recipe import Recipe
        from auricle.lab.tasks.base import Workspace

    workspace = Workspace(data, workers, threads, device, _folders(speech, noise))
    chosen = Recipe.read(recipe)
    print(
        training.train(chosen.with_steps(steps) if steps else chosen, workspace, output, start_from)
    )


def export(
    recipe: RecipeName,
    run: Annotated[Path, Argument(metavar="RUN", help="The folder of a run, finished or not.")],
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The model's folder.")],
    data: Data = Path(),
    speech: Speech = None,
    noise: Noise = None,
) -> None:
    """Export the best checkpoint of a run as ONNX, with its card."""
    with needing_lab():
        from auricle.lab import training
        from auricle.lab.recipe import Recipe
        from auricle.lab.tasks.base import Workspace

    workspace = Workspace(data, folders=_folders(speech, noise))
    print(training.export(Recipe.read(recipe), workspace, run, output))


@contextmanager
def needing_lab() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError("lab", error.name) from error


def _folders(speech: Path | None, noise: Path | None) -> dict[str, Path]:
    return {name: path for name, path in (("speech", speech), ("noise", noise)) if path}
