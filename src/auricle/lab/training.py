"""Training a recipe's task into a folder of checkpoints, and exporting the best as a model."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer, seed_everything
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.utilities import rank_zero_only
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from auricle.base import ownership
from auricle.compress.threads import set_torch_threads
from auricle.errors import OptionError, warn
from auricle.lab import fingerprints
from auricle.lab.checkpoints import Checkpoints, read_checkpoint
from auricle.lab.export import export_onnx, round_weights
from auricle.lab.loop import run_loop
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Task, Workspace
from auricle.lab.tasks.denoiser.task import DenoisingTask
from auricle.lab.tasks.detector.task import DetectorTask
from auricle.lab.tasks.head.task import HeadTask
from auricle.lab.tasks.recogniser.task import RecogniserTask
from auricle.lab.tasks.speakers.task import SpeakerTask
from auricle.lab.tasks.timbre.task import TimbreTask
from auricle.lab.tasks.tiny.task import TinyTask
from auricle.models.cards import CARD_FILE, GRAPH_FILE, Card, model_folder

TASKS: dict[str, type[Task]] = {
    "speakers": SpeakerTask,
    "timbre": TimbreTask,
    "denoising": DenoisingTask,
    "head": HeadTask,
    "tiny": TinyTask,
    "detector": DetectorTask,
    "recogniser": RecogniserTask,
}
_LAST, _BEST = "last.ckpt", "best.ckpt"
_MAX_GRADIENT_NORM = 5.0


def train(
    recipe: Recipe,
    workspace: Workspace,
    run: Path,
    start_from: Path | None = None,
) -> Path:
    """Train into the folder `run`, going on from its last checkpoint if it has one.

    `start_from` is an exported model, or the name of a shipped one, whose weights a new run
    begins with. A run goes on only with the recipe, data and first weights that it began with.
    Returns the folder of the exported model.
    """
    _check_folder(recipe, run)
    task = _task(recipe, workspace)
    set_torch_threads(workspace.threads)
    if start_from:
        Card.load(start_from := model_folder(start_from), recipe.task)
        task.start_from(start_from / GRAPH_FILE)
    first_weights = fingerprints.of_files([start_from / GRAPH_FILE]) if start_from else None
    data = task.data_fingerprints() | {"weights for --start-from": first_weights}
    checkpoints = Checkpoints(run_settings(recipe), data)
    _check_data(task, run, data)
    _fit(task, run, checkpoints)
    if not is_first_process():
        return run / "model"
    best, last = (checkpoints.load_checkpoint(run / name) for name in (_BEST, _LAST))
    try:
        folder = _export(task, best, run / "model")
    except ownership.OccupiedError as error:
        if "data" in last:
            raise
        raise OptionError(
            f"{run}: finished already, and this data gives another model; choose another folder"
        ) from error
    for name, checkpoint in ((_BEST, best), (_LAST, last)):
        if "data" not in checkpoint:
            checkpoints.save_checkpoint(read_checkpoint(run / name), run / name)
    task.report(run, last["callbacks"][_Checkpointer.state_key]["history"])
    return folder


def is_first_process() -> bool:
    """Whether this process has rank 0, and so is the one that shows progress and exports."""
    return not getattr(rank_zero_only, "rank", 0)


def export(recipe: Recipe, workspace: Workspace, run: Path, folder: Path) -> Path:
    """Export the best checkpoint of a run, finished or not, as ONNX with a card."""
    recipe = recipe.with_steps(read_checkpoint(run / _BEST)["run"]["schedule"]["steps"])
    ownership.check([folder / GRAPH_FILE, folder / CARD_FILE])
    task = _task(recipe, workspace)
    # What only training reads, such as a classifier's noise, may be left out.
    given = {name: digest for name, digest in task.data_fingerprints().items() if digest}
    best = Checkpoints(run_settings(recipe), given).load_checkpoint(run / _BEST)
    return _export(task, best, folder)


def _fit(task: Task, run: Path, checkpoints: Checkpoints) -> None:
    """Run the loop from the last checkpoint in `run` on, with a progress bar and CSV logs."""
    schedule, workspace = task.recipe.schedule, task.workspace
    distributed = workspace.devices * workspace.nodes > 1
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        speed_estimate_period=300,
        disable=not is_first_process(),
    ) as progress:
        run_loop(
            task,
            schedule.steps,
            schedule.validate_every,
            resume_from=run / _LAST if (run / _LAST).exists() else None,
            accelerator=workspace.device,
            devices=workspace.devices,
            num_nodes=workspace.nodes,
            # Not every weight takes part in every step of every task.
            strategy="ddp_find_unused_parameters_true" if distributed else "auto",
            precision=schedule.precision,
            gradient_clip_val=_MAX_GRADIENT_NORM,
            logger=CSVLogger(run, name="logs"),
            callbacks=[_Checkpointer(run, progress)],
            plugins=[checkpoints],
        )


def _check_folder(recipe: Recipe, run: Path) -> None:
    """Refuse now if the run would have to replace a file that is not its own."""
    steps_done = 0
    for path in (run / _BEST, run / _LAST):
        if path.is_file():
            checkpoint = Checkpoints(run_settings(recipe)).load_checkpoint(path)
            steps_done = checkpoint["global_step"] if path.name == _LAST else 0
            ownership.adopt(path)
    # A finished run only exports again, which is no loss wherever it gives the same bytes.
    if steps_done < recipe.schedule.steps:
        names = [_BEST, _LAST, f"model/{GRAPH_FILE}", f"model/{CARD_FILE}"]
        names += TASKS.get(recipe.task, Task).report_files
        ownership.check(run / name for name in names)


def _check_data(task: Task, run: Path, data: fingerprints.Fingerprints) -> None:
    """Refuse to resume a run on other data. A checkpoint of version 1 gets only a warning."""
    for path in (run / _LAST, run / _BEST):
        if path.is_file():
            task.on_load_checkpoint(checkpoint := read_checkpoint(path))
            fingerprints.check_same(run, checkpoint.get("data", {}), data)
            if "data" not in checkpoint and path.name == _LAST:
                warn(f"{run}: it does not record its data, so this is taken to be the same")


def _task(recipe: Recipe, workspace: Workspace) -> Task:
    if recipe.task not in TASKS:
        raise OptionError(f"recipe: unknown task {recipe.task}; choose from {', '.join(TASKS)}")
    seed_everything(recipe.seed, workers=True, verbose=False)
    return TASKS[recipe.task](recipe, workspace)


def run_settings(recipe: Recipe) -> dict[str, Any]:
    """The part of a recipe that decides what is learned, as checkpoints and cards record it."""
    return {"seed": recipe.seed, "schedule": asdict(recipe.schedule), "settings": recipe.settings}


def _export(task: Task, best: dict[str, Any], folder: Path) -> Path:
    """Load the `best` checkpoint into the task, and publish its graph and card in `folder`."""
    recipe = task.recipe
    task.on_load_checkpoint(best)
    task.load_state_dict(best["state_dict"])
    task.fold()
    round_weights(task.cpu().eval().network)
    fitted = task.finish()
    with ownership.publishing(folder, last=CARD_FILE) as partial:
        difference = export_onnx(
            task.network, task.sample_input(), partial / GRAPH_FILE, task.describe_graph
        )
        figures = {
            **best["callbacks"][_Checkpointer.state_key]["best"],
            **fitted,
            "steps": best["global_step"],
            "parameters": sum(parameter.numel() for parameter in task.network.parameters()),
            "export_relative_error": difference,
        }
        figures = {
            name: value if isinstance(value, int) else float(f"{value:.4g}")
            for name, value in figures.items()
        }
        Card(
            recipe.task,
            run_settings(recipe),
            task.encoder(),
            recipe.data,
            figures,
            recipe.limits,
            task.classes(),
            task.calibration(),
        ).save(partial)
    return folder


class _Checkpointer(Callback):
    """Shows progress, and after each validation saves the run and, if it is the best, a copy."""

    state_key = "keeper"

    def __init__(self, run: Path, progress: Progress) -> None:
        self._run, self._progress = run, progress
        self._bar = progress.add_task("Training")
        self._best: dict[str, float] = {}
        self._history: list[dict[str, float]] = []

    def state_dict(self) -> dict[str, Any]:
        return {"best": self._best, "history": self._history}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._best, self._history = state_dict["best"], state_dict["history"]

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self._progress.update(self._bar, completed=trainer.global_step, total=trainer.max_steps)
        if trainer.global_step == trainer.max_steps:
            trainer.val_check_batch = 1  # The last step is validated, and so saved, in any case.

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        figures = {name: float(value) for name, value in trainer.callback_metrics.items()}
        figures = trainer.strategy.broadcast(figures)  # All processes must save, or none.
        shown = ", ".join(f"{name} {value:.3g}" for name, value in figures.items())
        pl_module.print(f"step {trainer.global_step}: {shown}", file=sys.stderr, flush=True)
        self._history.append({"step": trainer.global_step, **figures})
        if not self._best or figures["error"] <= self._best["error"]:
            self._best = figures
            trainer.save_checkpoint(self._run / _BEST)
        trainer.save_checkpoint(self._run / _LAST)
