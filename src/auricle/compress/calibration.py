"""Measuring what an error in each row and direction of a model's tables costs its loss."""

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

# The share of a token's importance that comes from its place in the vocabulary and not from the
# samples, as a few thousand tokens say little about most of a vocabulary.
_PRIOR_SHARE = 0.3
# Added to the importance of each special token. All importances add up to 1 before that.
_SPECIAL_IMPORTANCE = 1e-3


def calibrate(pretrained: Pretrained, samples: Sequence[Sample]) -> dict[Role, Calibration]:
    """Measure a `Calibration` on the samples for each role that a table of this model can have.

    To second order, an error e in a row costs (e . h)^2 where the token is predicted from the
    state h, and (e . g)^2 where it is read and the loss has the gradient g.
    """
    gradients, states, counts = _collect_statistics(pretrained, samples)
    if not all(x.isfinite().all() for x in (*gradients, *states, counts)):
        raise ModelError(f"{pretrained.model.name_or_path}: it gives NaN; its weights are damaged")
    prior = zipf_prior(pretrained)
    importance = (1 - _PRIOR_SHARE) * counts / counts.sum() + _PRIOR_SHARE * prior
    importance[_special_tokens(pretrained, samples)] += _SPECIAL_IMPORTANCE

    def of(layer: nn.Module | None, *sets: list[Tensor]) -> Calibration:
        table = None if layer is None else layer.get_parameter("weight")
        return Calibration.of(*map(torch.cat, sets), importance=importance, table=table)

    if (head := pretrained.model.get_output_embeddings()) is None:
        return {"input": of(None, gradients)}
    own = of(pretrained.model.get_input_embeddings(), gradients)
    if pretrained.tied:
        return {"input": own, "tied": of(head, states, gradients)}
    return {"input": own, "output": of(head, states)}


def _collect_statistics(
    pretrained: Pretrained, samples: Sequence[Sample]
) -> tuple[list[Tensor], list[Tensor], Tensor]:
    """Run the model forwards and backwards on each sample.

    Returns the gradients at the input embedding and the inputs of the output layer, each a
    (tokens, width) tensor for each sample, and each token's expected count, (vocabulary,).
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
                    counts += torch.bincount(sample.ids[0], minlength=pretrained.vocab_size)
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
    finally:
        for hook in hooks:
            hook.remove()
    return gradients, states, counts


def _special_tokens(pretrained: Pretrained, samples: Sequence[Sample]) -> list[int]:
    """The ids of the tokens that steer the model, however seldom it predicts them."""
    ids = {int(number) for sample in samples for number in sample.ids[0, : sample.prompt_length]}
    if pretrained.tokenizer is not None:
        ids.update(pretrained.tokenizer.all_special_ids)
    return [number for number in ids if number < pretrained.vocab_size]
