"""The commands that make models. All but `export --c` need the `lab` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from auricle.base import ownership
from auricle.cli.options import SpeakerModelFlags
from auricle.errors import MissingExtraError, OptionError

RecipeName = Annotated[
    Path,
    Argument(
        metavar="RECIPE",
        help="A TOML file, as in recipes/; or a built-in: tiny, head, detector, denoiser, ...",
    ),
]
Data = Annotated[Path, Option(metavar="DIR", help="Holds a folder for each corpus.")]
Speech = Annotated[
    Path | None, Option(metavar="DIR", help="Clean speech, for a denoiser.  [default: DATA/speech]")
]
Noise = Annotated[
    Path | None,
    Option(metavar="DIR", help="Noise to mix in.  [default for a denoiser: DATA/noise]"),
]
Background = Annotated[
    Path | None,
    Option(
        metavar="DIR", help="Hours without any event, for a detector.  [default: DATA/background]"
    ),
]
Clips = Annotated[
    Path | None,
    Option(
        metavar="DIR|CSV",
        help="A table, a folder for each class, LibriSpeech or AN4.  [default: DATA/clips]",
    ),
]
TorchThreads = Annotated[int | None, Option(metavar="N", min=1, help="PyTorch's threads.")]


def train(
    recipe: RecipeName,
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="The run's folder. A run in it goes on.")
    ],
    data: Data = Path(),
    clips: Clips = None,
    speech: Speech = None,
    noise: Noise = None,
    background: Background = None,
    steps: Annotated[
        int | None, Option(metavar="N", min=1, help="How long to train.  [default: the recipe's]")
    ] = None,
    start_from: Annotated[
        Path | None,
        Option(metavar="DIR", help="An exported model, or a shipped one's name, to begin from."),
    ] = None,
    device: Annotated[str, Option(metavar="auto|cpu|cuda|mps", help="Where to train.")] = "auto",
    devices: Annotated[
        int, Option(metavar="N", min=1, help="GPUs or CPU processes on each machine, by DDP.")
    ] = 1,
    nodes: Annotated[
        int,
        Option(metavar="N", min=1, help="Machines; set MASTER_ADDR, MASTER_PORT and NODE_RANK."),
    ] = 1,
    workers: Annotated[int, Option(metavar="N", min=0, help="Processes that make examples.")] = 1,
    threads: TorchThreads = None,
) -> None:
    """Train a model from a recipe, and export it to DIR/model."""
    with needing_lab():
        from auricle.lab import training
        from auricle.lab.recipe import Recipe
        from auricle.lab.tasks.base import Workspace

    folders = _folders(clips=clips, speech=speech, noise=noise, background=background)
    workspace = Workspace(data, workers, threads, device, folders, devices, nodes)
    chosen = Recipe.read(recipe)
    model = training.train(
        chosen.with_steps(steps) if steps else chosen, workspace, output, start_from
    )
    if training.is_first_process():
        print(model)


def export(
    source: Annotated[
        Path,
        Argument(
            metavar="RECIPE|MODEL",
            help="The run's recipe. With --c or --onnx, a model's folder, or tiny-emotion.",
        ),
    ],
    output: Annotated[
        Path,
        Option(
            "-o",
            "--output",
            metavar="DIR",
            help="The model's folder. With --c, it may be a .c file.",
        ),
    ],
    run: Annotated[
        Path | None, Argument(metavar="[RUN]", help="The folder of a run, finished or not.")
    ] = None,
    c: Annotated[
        bool, Option("--c", help="Write a tiny model or a detector as one C99 file, model.c.")
    ] = False,
    onnx: Annotated[
        bool, Option("--onnx", help="Write a compressed GPT-2 or Llama that needs no PyTorch.")
    ] = False,
    bits: Annotated[
        float, Option(metavar="4..8", help="With --onnx, the mean for its other layers.")
    ] = 8,
    data: Data = Path(),
    clips: Clips = None,
    speech: Speech = None,
    noise: Noise = None,
    background: Background = None,
) -> None:
    """Export a run's best checkpoint, a tiny model as C, or a compressed language model."""
    if bool(run or c) == onnx:
        raise OptionError(
            "give a recipe and its run, or --c and a tiny model, or --onnx and a compressed one"
        )
    if onnx:
        from auricle import compress

        compress.export_onnx(source, output, bits=bits)
        print(output)
    c_file = output if c and output.suffix == ".c" else output / "model.c"
    if run:
        ownership.check([c_file] if c else [])
        with needing_lab():
            from auricle.lab import training
            from auricle.lab.recipe import Recipe
            from auricle.lab.tasks.base import Workspace

        workspace = Workspace(
            data, folders=_folders(clips=clips, speech=speech, noise=noise, background=background)
        )
        source = training.export(Recipe.read(source), workspace, run, c_file.parent)
        print(source)
    if c:
        from auricle.classification.c_export import write_c

        write_c(source, c_file)
        print(c_file)


def calibrate(
    folders: Annotated[
        list[Path],
        Argument(metavar="FOLDERS", help="WAV files of conversations, each with its RTTM file."),
    ],
    models: SpeakerModelFlags,
    output: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            metavar="DIR",
            help="For the calibrated --speaker-model. An ONNX file's weights are only printed.",
        ),
    ] = None,
) -> None:
    """Fit the clustering of speakers to a speaker model."""
    with needing_lab():
        from auricle.lab import calibration

    weights = calibration.calibrate(folders, output, **models)
    print(f"merge_weights = {weights}")


@contextmanager
def needing_lab() -> Iterator[None]:
    """Turn a failed import within the block into the advice to install the `lab` extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError("lab", error.name) from error


def _folders(**given: Path | None) -> dict[str, Path]:
    return {name: path for name, path in given.items() if path}
