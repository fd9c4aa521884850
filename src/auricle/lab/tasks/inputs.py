"""The fingerprints of all the data that a task reads."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path

from auricle.lab import fingerprints
from auricle.lab.corpora import labelled
from auricle.lab.corpora.folders import audio_files
from auricle.lab.corpora.lists import locate, read_list
from auricle.lab.corpora.transcribed import read_transcribed
from auricle.lab.tasks.base import Task
from auricle.lab.tasks.classifier import ClassifierTask
from auricle.lab.tasks.denoiser.task import DenoisingTask
from auricle.lab.tasks.recogniser.task import RecogniserTask


def data_fingerprints(task: Task) -> dict[str, str | None]:
    """Of the user's own folders, and of the recordings that the recipe's lists name."""
    workspace, found = task.workspace, dict[str, str | None]()
    if isinstance(task, ClassifierTask):
        noise = workspace.folders.get("noise")
        found["clips"] = fingerprints.of_parts(task.parts)
        found["noise"] = fingerprints.of_files(audio_files(noise)) if noise else None
        if corpus := task.settings.left_out:
            parts = labelled.load(corpus, workspace.data / corpus)
            found[f"clips of {corpus}"] = fingerprints.of_parts(parts)
    elif isinstance(task, RecogniserTask):
        clips = workspace.folders.get("clips", workspace.data / "clips")
        found["clips"] = fingerprints.of_parts(read_transcribed(clips))
    elif isinstance(task, DenoisingTask) and task.settings.sources is None:
        for name in ("speech", "noise"):
            found[name] = fingerprints.of_files(audio_files(workspace.folder(name)))
    for name, path in _lists(task.settings):
        found[f"data in {path.name}"] = _of_list(name, task.recipe.folder / path, workspace.data)
    return found


def _lists(settings: object) -> Iterator[tuple[str, Path]]:
    """Each path in a task's settings is a list. It comes with the name of its field."""
    for field in fields(settings) if is_dataclass(settings) else ():
        if isinstance(value := getattr(settings, field.name), Path):
            yield field.name, value
        else:
            yield from _lists(value)


def _of_list(field: str, path: Path, root: Path) -> str:
    if field == "tuning_speakers":
        return fingerprints.of_value(sorted(path.read_text(encoding="utf-8").split()))
    entries = read_list(path)
    voices = [entry.voice for entry in entries]
    return fingerprints.of_value([voices, fingerprints.of_files(locate(entries, root))])
