"""Rows for a new word, fitted so that a language model understands and predicts it.

The mean of a word's pieces is a poor row: the model does not take it for a word, and never
predicts it. So the rows start from similar rare words, and are trained for a few steps, with the
model frozen, on sentences that mention the word twice. The model must repeat the word, reach the
hidden states that the old pieces led to, and not predict the word anywhere else.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, softplus
from torch.nn.utils.rnn import pad_sequence

from auricle.compress.pretrained import Model

# The word stands at each @, with and without a space before it, as those are two tokens.
_SENTENCES = (
    "Repeat the word @.\n\n@ is",
    'She wrote "@" on the board. The word @ was',
    "We met @ in May. Later I told @ that",
    'Say this: @\nI said "@".',
    "Name: @\nYour name is @.",
    "@ is new. Have you heard of @?",
    "What is @?\n@ is a",
    "Copy: I use @ daily.\nI use @ daily",
)
# Words and text in which the new token must not be predicted.
_OTHER_WORDS = ("Marlowe", "tamarind", "Okonkwo", "Jupiter")
_OTHER_TEXT, _OTHER_TOKENS = Path(__file__).with_name("check.txt"), 128
# The fit starts from the mean of this many nearest neighbours among this many rarest words.
_RARE_WORDS, _NEIGHBOURS = 8192, 8
# The search for neighbours ignores this many principal components, as the directions in which
# words differ most tell their grammar, and little about their spelling.
_TOP_COMPONENTS = 24
# The output rows do not move along this many directions that all hidden states share, as such a
# move makes a word likelier everywhere.
_SHARED_COMPONENTS = 4
_STEPS, _BATCH = 12, 4
# Adam's first learning rate, as a share of the standard deviation of a row's values.
_STEP_SIZE = 0.15
# The weight of the relative error in the hidden states, against the cross-entropy of the repeats.
_STATE_WEIGHT = 5.0

LookUp = Callable[[Tensor], Tensor]
"""Gives a table's rows for some ids."""
Tokenise = Callable[[str], list[int]]
"""Gives the ids of a text that follows other text."""


@dataclass(frozen=True)
class _Example:
    """A sentence that mentions the new word twice, with what the model made of it before."""

    ids: Tensor
    """The sentence's ids, (length,), in which the new tokens are -1 and -2."""
    repeat: int
    """The position at which the second mention is predicted."""
    states: Tensor
    """(length, width): the hidden state at each position, when the word was in pieces."""
    log_norms: Tensor
    """(length,): the log-sum-exp of the logits of those states."""


def initial_rows(
    tables: Mapping[str, LookUp],
    forms: Sequence[str],
    pieces: Tensor,
    words: Mapping[int, int | None],
) -> dict[str, Tensor]:
    """For each table, (forms, width) rows among the rare words most like the word's `pieces`.

    `words` has the vocabulary's words after a space, the rarest last, with their bare forms.
    """
    rare = pieces.new_tensor(list(words)[-_RARE_WORDS:])
    pairs = pieces.new_tensor([pair for pair in words.items() if pair[1] is not None])
    rows, nearest = {}, None
    for role, look_up in tables.items():
        known = look_up(rare).float()
        known = known - (centre := known.mean(0))
        if nearest is None:  # The input table comes first.
            wanted = (look_up(pieces).float() - centre).sum(0)
            widest = torch.linalg.eigh(known.T @ known).eigenvectors[:, -_TOP_COMPONENTS:]
            wanted = wanted - widest @ (wanted @ widest)
            nearest = (known @ wanted).topk(min(_NEIGHBOURS, len(rare))).indices
        spaced = bare = centre + normalize(known[nearest].sum(0), dim=0) * known.norm(dim=1).mean()
        if len(pairs):
            bare = spaced + (look_up(pairs[:, 1]) - look_up(pairs[:, 0])).mean(0)
        rows[role] = torch.stack([spaced if form[0] == " " else bare for form in forms])
    return rows


def fit_rows(
    model: Model,
    tokenise: Tokenise,
    forms: Sequence[str],
    rows: Mapping[str, Tensor],
    recent_tokens: Sequence[int],
) -> dict[str, Tensor]:
    """Train `rows`, which holds (forms, width) values for each table, with the model frozen.

    `recent_tokens` were added before, and must not be taken for this one.
    """
    with torch.no_grad():
        examples = [_example(model, tokenise, forms, sentence) for sentence in _SENTENCES]
        other_states, other_log_norms = _negative_states(
            model, tokenise, forms[0].strip(), recent_tokens
        )
    fitted = {role: values.float().clone().requires_grad_() for role, values in rows.items()}
    input_rows, output_rows = (
        fitted["tied" if "tied" in fitted else x] for x in ("input", "output")
    )
    groups = [{"params": [x], "lr": _STEP_SIZE * float(x.detach().std())} for x in fitted.values()]
    optimiser = torch.optim.Adam(groups, betas=(0.7, 0.99))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.2, _STEPS)
    shared = torch.linalg.svd(other_states, full_matrices=False).Vh[:_SHARED_COMPONENTS]
    stream = cycle(examples)
    for _ in range(_STEPS):
        optimiser.zero_grad()
        with torch.enable_grad():
            loss = _loss(model, [next(stream) for _ in range(_BATCH)], input_rows, output_rows)
            loss = loss + _false_positive_loss(other_states, other_log_norms, output_rows)
            torch.autograd.backward(loss, inputs=list(fitted.values()))
        start = output_rows.detach().clone()
        optimiser.step()
        output_rows.data -= (output_rows.data - start) @ shared.T @ shared
        schedule.step()
    return {role: values.detach() for role, values in fitted.items()}


def _loss(model: Model, batch: list[_Example], input_rows: Tensor, output_rows: Tensor) -> Tensor:
    """The cross-entropy of the repeats, plus the change of the states and the false positives."""
    found = _states(model, [example.ids for example in batch], input_rows)
    before = torch.stack([states[x.repeat] for x, states in zip(batch, found, strict=True)])
    logits = torch.cat([before @ output_rows.T, _logits(model, before)], 1)
    loss = cross_entropy(logits, torch.stack([-1 - x.ids[x.repeat + 1] for x in batch]))
    for example, states in zip(batch, found, strict=True):
        kept = torch.arange(len(states), device=states.device) != example.repeat
        errors = (states - example.states).square().sum(1) / example.states.square().sum(1)
        false_positives = _false_positive_loss(states[kept], example.log_norms[kept], output_rows)
        loss = loss + (_STATE_WEIGHT * errors[kept].mean() + false_positives) / len(batch)
    return loss


def _false_positive_loss(states: Tensor, log_norms: Tensor, output_rows: Tensor) -> Tensor:
    """The log-likelihood that the old tokens lose to the new ones at these (n, width) states."""
    return softplus(states @ output_rows.T - log_norms[:, None]).sum()


def _example(model: Model, tokenise: Tokenise, forms: Sequence[str], sentence: str) -> _Example:
    """Put the word into a sentence at each @, and run the model on it as it was spelled before."""
    old: list[int] = []
    ids: list[int] = []
    positions: list[int] = []  # Where in `old` each of `ids` ends.
    for part in re.split("( ?@)", sentence):
        if part.endswith("@"):
            form = next((x for x in forms if x.startswith(" ") == (part == " @")), forms[0])
            old += tokenise(form)
            ids.append(-1 - forms.index(form))
            positions.append(len(old) - 1)
        else:
            ids += (pieces := tokenise(part))
            positions += range(len(old), len(old) + len(pieces))
            old += pieces
    (states,) = _states(model, [torch.tensor(old, device=model.device)])
    repeat = max(position for position, token in enumerate(ids) if token < 0) - 1
    log_norms = _logits(model, states[positions]).logsumexp(1)
    return _Example(torch.tensor(ids, device=model.device), repeat, states[positions], log_norms)


def _negative_states(
    model: Model, tokenise: Tokenise, word: str, recent_tokens: Sequence[int]
) -> tuple[Tensor, Tensor]:
    """The hidden states of text without the word, and the log-sum-exp of their logits.

    The text also repeats other words, so that the new one is not predicted at every repeat.
    """
    others = (other for other in _OTHER_WORDS if other != word)
    texts = [tokenise(x.replace("@", other)) for x, other in zip(_SENTENCES, others, strict=False)]
    for token in recent_tokens:
        texts.append([*tokenise("We met"), token, *tokenise(" in May. Later I told")])
    plain = tokenise(_OTHER_TEXT.read_text("utf-8").replace(word, ""))
    plain = plain[: min(_OTHER_TOKENS, model.config.max_position_embeddings)]
    batches = ([torch.tensor(ids, device=model.device) for ids in x] for x in (texts, [plain]))
    states = torch.cat([found for batch in batches for found in _states(model, batch)])
    return states, _logits(model, states).logsumexp(1)


def _states(model: Model, texts: list[Tensor], input_rows: Tensor | None = None) -> list[Tensor]:
    """Each text's last hidden states, (length, width). Negative ids take the `input_rows`.

    The padding comes after a text, so no mask is needed.
    """
    ids, embedding = pad_sequence(texts, batch_first=True), model.get_input_embeddings()
    new = ids < 0
    rows = embedding(torch.where(new, ids.max(), ids))
    if input_rows is not None:
        rows = rows.index_put((new,), input_rows[-1 - ids[new]].to(rows.dtype))
    states = model.base_model(inputs_embeds=rows, use_cache=False).last_hidden_state.float()
    return [found[: len(text)] for found, text in zip(states, texts, strict=True)]


def _logits(model: Model, states: Tensor) -> Tensor:
    logits: Tensor = model.get_output_embeddings()(states.to(model.dtype)).float()
    return logits
