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

from auricle.compress.generation import Sample
from auricle.compress.metrics import PROMPT_TOKENS, query_seconds
from auricle.compress.pretrained import Pretrained
from auricle.compress.serialisation import load, load_tokenizer, save
from auricle.lab.studies.results import Figures
from auricle.lab.studies.tensor_train import power
from auricle.lab.studies.tensor_train.plan import Settings
from auricle.models.tables.folder import Tables

_PEAK_MEMORY = (
    "from auricle.lab.studies.tensor_train.queries import print_peak; print_peak({!r}, {}, {})"
)


def benchmark(
    pretrained: Pretrained, arms: Mapping[str, Tables], text: torch.Tensor, settings: Settings
) -> Figures:
    """Measure each arm's time and peak memory for short queries, and note when it ran.

    Arms take turns, in a new order each round, and each round has an idle turn as well. A turn is
    several queries long, so that a power meter that samples slowly can tell them apart.
    """
    rng, names = np.random.default_rng(0), [power.IDLE, *arms]
    seconds: dict[str, list[float]] = {name: [] for name in arms}
    first_tokens: dict[str, list[float]] = {name: [] for name in arms}
    turns: list[power.Turn] = []
    for _ in range(settings.rounds):
        starts = rng.integers(len(text) - PROMPT_TOKENS, size=settings.queries)
        prompts = [Sample(text[None, start : start + PROMPT_TOKENS]) for start in starts]
        for name in map(str, rng.permutation(names)):
            with pretrained.with_tables(arms.get(name, {})):
                if name != power.IDLE:
                    query_seconds(pretrained, prompts[0], 1)  # Brings the table into the caches.
                    first_tokens[name].append(query_seconds(pretrained, prompts[0], 1))
                with power.turn(name, turns):
                    if name == power.IDLE:
                        time.sleep(settings.idle_seconds)
                    else:
                        seconds[name] += _timed(pretrained, prompts, settings.new_tokens)
    return {
        "threads": torch.get_num_threads(),
        "seconds": {name: statistics.median(own) for name, own in seconds.items()},
        "first_token": {name: statistics.median(own) for name, own in first_tokens.items()},
        "megabytes": {name: _peak(pretrained, x, settings.new_tokens) for name, x in arms.items()},
        "turns": turns,
    }


def print_peak(folder: str, compressed: bool, new: int) -> None:
    """In a process of its own: open a model, answer a query, and print the peak memory in kB."""
    pretrained = (
        Pretrained(load(folder), load_tokenizer(folder)) if compressed else Pretrained.open(folder)
    )
    query_seconds(pretrained, Sample(torch.arange(PROMPT_TOKENS)[None]), new)
    # Unlike getrusage, this does not start at the size of the parent.
    print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def _timed(pretrained: Pretrained, prompts: Sequence[Sample], new: int) -> list[float]:
    return [query_seconds(pretrained, prompt, new) for prompt in prompts]


def _peak(pretrained: Pretrained, tables: Tables, new: int) -> float | None:
    """The peak megabytes of a process that answers one query; None on a system other than Linux."""
    if sys.platform != "linux":
        return None
    with tempfile.TemporaryDirectory() as folder, pretrained.with_tables(tables):
        if tables:
            save(pretrained.model, pretrained.tokenizer, folder)
        code = _PEAK_MEMORY.format(
            folder if tables else pretrained.model.name_or_path, bool(tables), new
        )
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    return 1.024e-3 * int(done.stdout)
