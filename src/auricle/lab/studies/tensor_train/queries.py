"""The benchmark of short queries: their time, their memory, and when each arm was running."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from auricle.compress.measuring import PROMPT_TOKENS, query_seconds
from auricle.compress.storing import load, load_tokenizer, save
from auricle.compress.subject import Subject
from auricle.compress.writing import Sample
from auricle.lab.studies.results import Figures
from auricle.lab.studies.tensor_train import power
from auricle.lab.studies.tensor_train.plan import Settings
from auricle.models.tables.folder import Tables

_ALONE = "from auricle.lab.studies.tensor_train.queries import alone; alone({!r}, {}, {})"


def benchmark(
    subject: Subject, arms: Mapping[str, Tables], text: torch.Tensor, settings: Settings
) -> Figures:
    """Arms take turns, in a new order each round, and each round has an idle turn as well.

    A turn is several queries long, so that a power meter that samples slowly can tell them apart.
    """
    rng, names = np.random.default_rng(0), [power.IDLE, *arms]
    seconds: dict[str, list[float]] = {name: [] for name in arms}
    first_tokens: dict[str, list[float]] = {name: [] for name in arms}
    turns: list[power.Turn] = []
    for _ in range(settings.rounds):
        starts = rng.integers(len(text) - PROMPT_TOKENS, size=settings.queries)
        prompts = [Sample(text[None, start : start + PROMPT_TOKENS]) for start in starts]
        for name in map(str, rng.permutation(names)):
            with subject.using(arms.get(name, {})):
                if name != power.IDLE:
                    query_seconds(subject, prompts[0], 1)  # Brings the table into the caches.
                    first_tokens[name].append(query_seconds(subject, prompts[0], 1))
                with power.turn(name, turns):
                    if name == power.IDLE:
                        time.sleep(settings.idle_seconds)
                    else:
                        seconds[name] += _timed(subject, prompts, settings.new_tokens)
    return {
        "threads": torch.get_num_threads(),
        "seconds": {name: statistics.median(own) for name, own in seconds.items()},
        "first_token": {name: statistics.median(own) for name, own in first_tokens.items()},
        "megabytes": {name: _peak(subject, x, settings.new_tokens) for name, x in arms.items()},
        "turns": turns,
    }


def alone(folder: str, compressed: bool, new: int) -> None:
    """In a process of its own: open a model, answer a query, and print the peak memory in kB."""
    subject = Subject(load(folder), load_tokenizer(folder)) if compressed else Subject.open(folder)
    query_seconds(subject, Sample(torch.arange(PROMPT_TOKENS)[None]), new)
    # Unlike getrusage, this does not start at the size of the parent.
    print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def _timed(subject: Subject, prompts: Sequence[Sample], new: int) -> list[float]:
    return [query_seconds(subject, prompt, new) for prompt in prompts]


def _peak(subject: Subject, tables: Tables, new: int) -> float | None:
    """None on a system other than Linux."""
    if sys.platform != "linux":
        return None
    with tempfile.TemporaryDirectory() as folder, subject.using(tables):
        if tables:
            save(subject.model, subject.tokenizer, folder)
        code = _ALONE.format(folder if tables else subject.model.name_or_path, bool(tables), new)
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    return 1.024e-3 * int(done.stdout)
