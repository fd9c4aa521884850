"""The one training loop, which `auricle train` and every study run on: Lightning's, by steps."""

import logging
import warnings
from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer


def run_loop(
    module: LightningModule,
    steps: int,
    validate_every: int,
    *,
    resume_from: Path | None = None,
    **trainer_options: Any,
) -> None:
    """Take `steps` optimiser steps, with a validation after every `validate_every` of them.

    The module supplies the batches, the loss and the optimiser. `trainer_options` go to Lightning's
    `Trainer`: the devices, the clipping, and the callbacks that save checkpoints or show progress.
    """
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    with warnings.catch_warnings():
        # Advice on worker counts and on resuming within an epoch, which the modules take care of.
        warnings.filterwarnings("ignore", module="lightning")
        trainer = Trainer(
            max_steps=steps,
            val_check_interval=validate_every,
            check_val_every_n_epoch=None,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **trainer_options,
        )
        trainer.fit(module, ckpt_path=resume_from)
