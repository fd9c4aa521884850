"""Finding what errors in a model's tables cost it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from auricle.compress.basis import Calibration
from auricle.compress.generation import Sample, zipf_prior
from auricle.compress.metrics import model_outputs
from auricle.compress.pretrained import Pretrained
from auricle.errors import ModelError
from auricle.models.tables.folder import Role

# A few thousand tokens say little about most of a vocabulary.
_GUESSED_SHARE = 0.3
_SPECIAL_IMPORTANCE = 1e-3


def calibrate(pretrained: Pretrained, samples: Sequence[Sample]) -> dict[Role, Calibration]:
    """For each role that a table of this model can have.

    To second order, an error e in a row costs (e . h)^2 where the token is predicted from the
    state h, and (e . g)^2 where it is read and the loss has the gradient g.
    """
    looked_up: list[Tensor] = []
    states: list[Tensor] = []

    def keep_rows(_: Any, __: Any, rows: Tensor) -> Tensor:
        looked_up.append(rows.detach().requires_grad_())
        return looked_up[-1].clone()

    hooks = [pretrained.model.get_input_embeddings().register_forward_hook(keep_rows)]
    if (head := pretrained.model.get_output_embeddings()) is not None:
        hooks.append(head.register_forward_pre_hook(lambda _, x: states.append(x[0][0].detach())))
    gradients, counts = [], torch.zeros(pretrained.vocab_size)
    generator = torch.Generator().manual_seed(0)
    try:
        for sample in samples:
            with torch.enable_grad():
                found, targets = model_outputs(pretrained, sample)
                if targets is None:
                    loss = (found * torch.randn(found.shape, generator=generator)).sum()
                else:
                    loss = torch.nn.functional.cross_entropy(found, targets, reduction="sum")
                    counts += found.detach().softmax(1).sum(0)
                gradient = torch.autograd.grad(loss, looked_up.pop())[0][0]
            if pretrained.kind in ("causal", "speech"):
                # All that follows leans on the first tokens, whose gradients would drown the rest.
                gradient = gradient[min(sample.prompt_length, len(gradient) - 1) :]
            gradients.append(
                gradient if targets is not None else gradient / gradient.norm().clamp(1e-20)
            )
            if targets is None:
                counts += torch.bincount(sample.ids[0], minlength=pretrained.vocab_size)
    finally:
        for hook in hooks:
            hook.remove()
    if not all(x.isfinite().all() for x in (*gradients, *states, counts)):
        raise ModelError(f"{pretrained.model.name_or_path}: it gives NaN; its weights are damaged")
    importance = (1 - _GUESSED_SHARE) * counts / counts.sum() + _GUESSED_SHARE * zipf_prior(
        pretrained
    )
    importance[_special(pretrained, samples)] += _SPECIAL_IMPORTANCE

    def of(layer: nn.Module | None, *sets: list[Tensor]) -> Calibration:
        table = None if layer is None else layer.get_parameter("weight")
        return Calibration.of(*map(torch.cat, sets), importance=importance, table=table)

    if head is None:
        return {"input": of(None, gradients)}
    own = of(pretrained.model.get_input_embeddings(), gradients)
    if pretrained.tied:
        return {"input": own, "tied": of(head, states, gradients)}
    return {"input": own, "output": of(head, states)}


def _special(pretrained: Pretrained, samples: Sequence[Sample]) -> list[int]:
    """Tokens that steer the model, however seldom it predicts them."""
    ids = {int(number) for sample in samples for number in sample.ids[0, : sample.prompt_length]}
    if pretrained.tokenizer is not None:
        ids.update(pretrained.tokenizer.all_special_ids)
    return [number for number in ids if number < pretrained.vocab_size]
