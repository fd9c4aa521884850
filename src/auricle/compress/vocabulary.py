"""Adding, replacing and removing a token of a loaded model, with its tokenizer in step."""

import json

import torch
from numpy.typing import ArrayLike
from tokenizers import Tokenizer as Backend
from torch import Tensor, nn

from auricle.compress.encoding import checked_matrix, with_rows, without_rows
from auricle.compress.modules import TableEmbedding, TableOutput
from auricle.compress.subject import Model, Tokenizer, embeddings
from auricle.errors import OptionError

# Noncharacters, which no text holds.
_RETIRED = "\ufdd0{}\ufdd1"


@torch.no_grad()
def add_token(
    model: Model,
    tokenizer: Tokenizer,
    text: str,
    vector: ArrayLike | None = None,
    *,
    exact: bool = False,
) -> int:
    """Make `text` one token, and return its id.

    Without a `vector`, it gets the mean of the tokens that spelled it. With `exact`, its row stays
    in float32.
    """
    tables = embeddings(model)
    if model.config.model_type == "whisper":
        raise OptionError("Whisper would take a new token for a timestamp")
    if not isinstance(text, str) or not text.strip():
        raise OptionError(f"a token needs some text, not {text!r}")
    pieces = tokenizer(text, add_special_tokens=False).input_ids
    single = len(pieces) == 1 and pieces != [tokenizer.unk_token_id]
    if single or tokenizer.backend_tokenizer.token_to_id(text) is not None:
        raise OptionError(f"{text!r} is a token already; replace_token changes its vector")
    if not pieces:
        raise OptionError(f"the tokenizer drops all of {text!r}")
    ids, head = torch.tensor(pieces, device=model.device), model.get_output_embeddings()
    # Some tables have spare rows past the tokenizer's last token.
    number = tokenizer.backend_tokenizer.get_vocab_size()
    rows = {role: table(ids).mean(0) for role, table in tables.items()}
    if vector is not None:
        rows["tied" if "tied" in rows else "input"] = _row(vector)
    changed = {
        role: with_rows(table.shallow_table(), [number], rows[role][None], exact=exact)
        for role, table in tables.items()
    }
    tokenizer.add_tokens([text])
    for role, table in tables.items():
        table.update(changed[role])
    if head is not None:
        for name, values in list(head.named_parameters(recurse=False)):
            grown = torch.cat([values[:number], values[ids].mean(0)[None], values[number + 1 :]])
            setattr(head, name, nn.Parameter(grown))
        if not isinstance(head, TableOutput):
            head.out_features = len(head.weight)
        model.set_output_embeddings(head)
    model.config.vocab_size = model.get_input_embeddings().num_embeddings
    return int(number)


def replace_token(
    model: Model, tokenizer: Tokenizer, token: str | int, vector: ArrayLike, *, exact: bool = False
) -> int:
    """Give a token another row. An output layer that is not tied keeps its own."""
    number, table = _number(tokenizer, token), next(iter(embeddings(model).values()))
    table.update(with_rows(table.shallow_table(), [number], _row(vector)[None], exact=exact))
    return number


@torch.no_grad()
def remove_token(model: Model, tokenizer: Tokenizer, token: str | int) -> int:
    """The model never predicts it again, and the tokenizer spells its text in smaller pieces.

    All other tokens keep their ids.
    """
    number, head = _number(tokenizer, token), model.get_output_embeddings()
    tables: list[TableEmbedding] = list(embeddings(model).values())
    if head is not None and not isinstance(head, TableOutput):
        raise OptionError("the output layer is dense, and would go on predicting a removed token")
    spelling = tokenizer.convert_ids_to_tokens(number)
    if number in tokenizer.all_special_ids or len(spelling.removeprefix("##")) == 1:
        raise OptionError(f"the tokenizer cannot do without {spelling!r}")
    changed = [without_rows(table.shallow_table(), [number]) for table in tables]
    _retire(tokenizer, spelling, number)
    for table, new in zip(tables, changed, strict=True):
        table.update(new)
    return number


def _row(vector: ArrayLike) -> Tensor:
    return torch.tensor(checked_matrix(torch.as_tensor(vector).reshape(1, -1)))[0]


def _number(tokenizer: Tokenizer, token: str | int) -> int:
    """From an id, a text that is one token, or a spelling in the vocabulary."""
    backend = tokenizer.backend_tokenizer
    if isinstance(token, str):
        pieces = tokenizer(token, add_special_tokens=False).input_ids
        single = len(pieces) == 1 and pieces != [tokenizer.unk_token_id]
        number = pieces[0] if single else backend.token_to_id(token)
    else:
        number = token if token >= 0 and backend.id_to_token(token) is not None else None
    if number is None or backend.id_to_token(number) == _RETIRED.format(number):
        raise OptionError(f"{token!r} is not one token of this tokenizer")
    return int(number)


def _retire(tokenizer: Tokenizer, spelling: str, number: int) -> None:
    """Rename the token, as a gap in the ids would renumber the added tokens at the next load."""
    state, retired = json.loads(tokenizer.backend_tokenizer.to_str()), _RETIRED.format(number)
    model = state["model"]
    if model["type"] not in ("BPE", "WordPiece"):
        raise OptionError(f"tokens cannot be removed from a {model['type']} tokenizer")
    if spelling in model["vocab"]:
        model["vocab"][retired] = model["vocab"].pop(spelling)
    if "merges" in model:
        model["merges"] = [
            pair for pair in model["merges"] if spelling not in (*pair, "".join(pair))
        ]
    for added in state["added_tokens"]:
        if added["id"] == number:
            added.update(content=retired, normalized=False)
    tokenizer._tokenizer = Backend.from_str(json.dumps(state))
