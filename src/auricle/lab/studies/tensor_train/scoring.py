"""Perplexity, and answers to questions."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from auricle.compress.pretrained import Pretrained
from auricle.lab.studies.tensor_train.data import SENTIMENTS, Question

_ANSWERS_AT_ONCE = 1024


def window_losses(pretrained: Pretrained, windows: Sequence[Tensor]) -> tuple[float, int]:
    """The sum of the losses of all tokens but each window's first, and their number."""
    logits = (
        (pretrained.model(ids[None], use_cache=False).logits[0, :-1], ids[1:]) for ids in windows
    )
    total = sum(float(cross_entropy(*pair, reduction="sum")) for pair in logits)
    return total, sum(len(ids) - 1 for ids in windows)


def predict(pretrained: Pretrained, questions: Sequence[Question]) -> list[int]:
    """A classifier's label, or the choice with the lowest loss a token, with no examples given."""
    assert pretrained.tokenizer is not None
    if pretrained.kind != "causal":
        texts = (
            pretrained.tokenizer(q.query, truncation=True, return_tensors="pt") for q in questions
        )
        return [int(pretrained.model(text.input_ids).logits.argmax()) for text in texts]
    states, targets = [], []
    for question in questions:
        sentiment = question.choices == SENTIMENTS
        asked = f"Review: {question.query}\nSentiment:" if sentiment else question.query
        if not sentiment and asked.startswith(("Question:", "Passage:")):
            asked += "\nAnswer:"
        query, known = pretrained.tokenizer(asked, verbose=False).input_ids, {}
        for choice in question.choices:
            answer = pretrained.tokenizer(f" {choice}", add_special_tokens=False).input_ids
            answer = answer[: pretrained.max_positions // 2]
            # Choices of one token share their pass.
            if (ids := (*query, *answer[:-1])[-pretrained.max_positions :]) not in known:
                known[ids] = pretrained.model.base_model(torch.tensor([ids]), use_cache=False)[0][0]
            states.append(known[ids][-len(answer) :])
            targets.append(torch.tensor(answer))
    # The output layer takes many at once, as a compressed one is decoded for each call.
    head = pretrained.model.get_output_embeddings()
    batches = zip(
        *(torch.split(torch.cat(x), _ANSWERS_AT_ONCE) for x in (states, targets)), strict=True
    )
    losses = torch.cat([cross_entropy(head(x), y, reduction="none") for x, y in batches])
    means = torch.stack([own.mean() for own in torch.split(losses, [len(x) for x in targets])])
    return [int(own.argmin()) for own in torch.split(means, [len(q.choices) for q in questions])]
