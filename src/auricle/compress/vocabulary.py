"""Adding, replacing and removing a token of a loaded model, with its tokenizer in step."""

import re
from functools import partial

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from auricle.compress import tokenizer_edits
from auricle.compress.modules import TableEmbedding, TableOutput
from auricle.compress.new_token_rows import LookUp, fit_rows, initial_rows
from auricle.compress.pretrained import Model, Pretrained, Tokenizer, table_embeddings
from auricle.compress.rows import checked_matrix, with_rows, without_rows
from auricle.compress.tokenizer_edits import RETIRED
from auricle.errors import OptionError

# A new token is fitted to differ from this many of the tokens that were added last.
_RECENT_TOKENS = 8


@torch.no_grad()
def add_token(
    model: Model,
    tokenizer: Tokenizer,
    text: str,
    vector: ArrayLike | None = None,
    *,
    exact: bool = False,
) -> int:
    """Make `text` one token wherever it is a whole word, and return its id.

    If the tokenizer counts a space as part of the next word, the word after a space gets the next
    id. Without a `vector`, a causal language model gets fitted float32 rows, and any other the
    mean of the tokens that spelled it. With `exact`, such a row stays in float32 too.
    """
    tables, head = table_embeddings(model), model.get_output_embeddings()
    if model.config.model_type == "whisper":
        raise OptionError("Whisper would take a new token for a timestamp")
    pieces = _pieces_of_new_word(tokenizer, text)
    backend, form_ids = tokenizer_edits.with_word(tokenizer, text)
    forms, ids = list(form_ids), list(form_ids.values())
    tokenise = partial(tokenizer_edits.continuation_ids, tokenizer)
    old_ids = [torch.tensor(tokenise(form) or pieces, device=model.device) for form in forms]
    look_ups: dict[str, LookUp] = {role: table for role, table in tables.items()}  # noqa: C416
    if head is not None and not isinstance(head, TableOutput):
        look_ups["output"] = head.weight.__getitem__
    rows = {role: _mean_rows(look_up, old_ids) for role, look_up in look_ups.items()}
    if vector is not None:
        rows["tied" if "tied" in rows else "input"] = _rows(vector, model, len(forms))
    elif Pretrained(model, tokenizer).kind == "causal":
        if words := tokenizer_edits.whole_words(tokenizer):
            rows = initial_rows(look_ups, forms, old_ids[-1], words)
        rows = fit_rows(model, tokenise, forms, rows, _recent_tokens(tokenizer))
        exact = True
    changed = {
        role: with_rows(table.shallow_table(), ids, rows[role], exact=exact)
        for role, table in tables.items()
    }
    tokenizer_edits.set_backend(tokenizer, backend)
    for role, table in tables.items():
        table.update(changed[role])
    if head is not None:
        _grow_head(head, ids, rows, old_ids)
        model.set_output_embeddings(head)
    model.config.vocab_size = model.get_input_embeddings().num_embeddings
    return ids[0]


def replace_token(
    model: Model, tokenizer: Tokenizer, token: str | int, vector: ArrayLike, *, exact: bool = False
) -> int:
    """Give a token another row, and an added word in both its forms.

    An output layer that is not tied keeps its own.
    """
    token_id, table = _token_id(tokenizer, token), next(iter(table_embeddings(model).values()))
    ids = tokenizer_edits.both_forms(tokenizer, token_id)
    rows = _rows(vector, model, len(ids))
    table.update(with_rows(table.shallow_table(), ids, rows, exact=exact))
    return token_id


@torch.no_grad()
def remove_token(model: Model, tokenizer: Tokenizer, token: str | int) -> int:
    """The model never predicts it again, and the tokenizer spells its text in smaller pieces.

    An added word goes in both its forms. All other tokens keep their ids.
    """
    token_id, head = _token_id(tokenizer, token), model.get_output_embeddings()
    tables: list[TableEmbedding] = list(table_embeddings(model).values())
    if head is not None and not isinstance(head, TableOutput):
        raise OptionError("the output layer is dense, and would go on predicting a removed token")
    text = tokenizer.convert_ids_to_tokens(token_id)
    added = tokenizer.backend_tokenizer.model.id_to_token(token_id) is None
    # SentencePiece spells a character that it lacks in bytes such as <0xE2>.
    letter = re.fullmatch(r"(##)?.|<0x[0-9A-F]{2}>", text, re.DOTALL)
    if token_id in tokenizer.all_special_ids or (letter and not added):
        raise OptionError(f"the tokenizer cannot do without {text!r}")
    ids = tokenizer_edits.both_forms(tokenizer, token_id)
    changed = [without_rows(table.shallow_table(), ids) for table in tables]
    tokenizer_edits.set_backend(tokenizer, tokenizer_edits.without_tokens(tokenizer, ids))
    for table, new in zip(tables, changed, strict=True):
        table.update(new)
    return token_id


def _pieces_of_new_word(tokenizer: Tokenizer, text: str) -> list[int]:
    """The ids that spell `text` so far. Refuses a text that cannot become a new token."""
    if not isinstance(text, str) or not text.strip():
        raise OptionError(f"a token needs some text, not {text!r}")
    pieces: list[int] = tokenizer(text, add_special_tokens=False).input_ids
    single = len(pieces) == 1 and pieces != [tokenizer.unk_token_id]
    if single or tokenizer.backend_tokenizer.token_to_id(text) is not None:
        raise OptionError(f"{text!r} is a token already; replace_token changes its vector")
    if not pieces:
        raise OptionError(f"the tokenizer drops all of {text!r}")
    return pieces


def _grow_head(head: Model, ids: list[int], rows: dict[str, Tensor], old_ids: list[Tensor]) -> None:
    """Give the output layer's bias, and its weight if it is dense, an entry for each of `ids`."""
    for name, values in list(head.named_parameters(recurse=False)):
        new = rows["output"] if name == "weight" else _mean_rows(values.__getitem__, old_ids)
        # Some tables have spare rows past the tokenizer's last token.
        grown = torch.cat([values[: ids[0]], new.to(values), values[ids[-1] + 1 :]])
        setattr(head, name, nn.Parameter(grown))
    if not isinstance(head, TableOutput):
        head.out_features = len(head.weight)


def _mean_rows(look_up: LookUp, old_ids: list[Tensor]) -> Tensor:
    """(forms, width): for each form of a word, the mean row of the tokens that spelled it."""
    return torch.stack([look_up(ids).mean(0) for ids in old_ids])


def _recent_tokens(tokenizer: Tokenizer) -> list[int]:
    """The ids of the last words that were added, in their form after a space."""
    added = tokenizer.backend_tokenizer.get_added_tokens_decoder()
    spaced = [n for n, token in sorted(added.items()) if token.lstrip and not token.special]
    return [n for n in spaced if added[n].content != RETIRED.format(n)][-_RECENT_TOKENS:]


def _rows(vector: ArrayLike, model: Model, count: int) -> Tensor:
    row = torch.tensor(checked_matrix(torch.as_tensor(vector).reshape(1, -1)))
    if row.shape[1] != (width := model.get_input_embeddings().embedding_dim):
        raise OptionError(f"the vector must be (1, {width}), not {tuple(row.shape)}")
    return row.repeat(count, 1)


def _token_id(tokenizer: Tokenizer, token: str | int) -> int:
    """From an id, a text that is one token, or a spelling in the vocabulary."""
    backend = tokenizer.backend_tokenizer
    if isinstance(token, str):
        pieces = tokenizer(token, add_special_tokens=False).input_ids
        single = len(pieces) == 1 and pieces != [tokenizer.unk_token_id]
        token_id = pieces[0] if single else backend.token_to_id(token)
    else:
        token_id = token if token >= 0 and backend.id_to_token(token) is not None else None
    if token_id is None or backend.id_to_token(token_id) == RETIRED.format(token_id):
        raise OptionError(f"{token!r} is not one token of this tokenizer")
    return int(token_id)
