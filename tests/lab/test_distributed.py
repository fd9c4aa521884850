import os
import subprocess
import sys

import pytest
import torch

from auricle.lab.checkpoints import read_checkpoint
from auricle.lab.recipe import BUILT_IN
from auricle.models.cards import Card

# Each process notes the examples that it is given and the weights that it ends with.
SCRIPT = """
import os, sys, torch
from auricle.cli import main
from auricle.lab.tasks import base

batches = base._RemainingBatches.__iter__
seen = []
base._RemainingBatches.__iter__ = lambda self: (seen.extend(x) or x for x in batches(self))
base.Task.on_train_end = lambda self: torch.save(
    (seen, [x.detach() for x in self.parameters()]), f"rank{self.global_rank}.pt"
)
main()
"""


@pytest.mark.slow
def test_two_processes_train_one_model_on_different_examples(clips, tmp_path):
    (tmp_path / "run.py").write_text(SCRIPT)
    text = BUILT_IN["tiny"].read_text()
    (tmp_path / "tiny.toml").write_text(text + "network = {width = 60, blocks = 1, reach = 1}")
    options = ["--clips", clips, "-o", "run", "--steps", "8", "--workers", "0", "--devices", "2"]
    done = subprocess.run(
        [
            sys.executable,
            "run.py",
            "train",
            "tiny.toml",
            *options,
            "--device",
            "cpu",
            "--threads",
            "1",
        ],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else None,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines().count("run/model") == done.stderr.count("step 8:") == 1
    (first, weights), (second, others) = (torch.load(tmp_path / f"rank{n}.pt") for n in (0, 1))
    assert sorted(first + second) == list(range(2 * len(first))) != []
    assert all(map(torch.equal, weights, others))
    assert read_checkpoint(tmp_path / "run" / "last.ckpt")["global_step"] == 8
    assert Card.load(tmp_path / "run" / "model", "tiny").figures["steps"] == 8
