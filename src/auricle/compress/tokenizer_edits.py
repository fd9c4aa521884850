"""Teaching a tokenizer a new word, and making it forget a token.

Byte-level and SentencePiece tokenizers count the space before a word as part of it, so a word
needs two tokens. An added token cannot both start with a space and stop at the end of a word. So
a rule in the normaliser finds the whole word and writes it in the vocabulary's own alphabet, in
which a space is Ġ or ▁, and the added token matches that.
"""

import json
import re
from typing import Any

import transformers
from tokenizers import AddedToken, Regex, normalizers, pre_tokenizers
from tokenizers import Tokenizer as Backend

from auricle.compress.pretrained import Tokenizer
from auricle.errors import OptionError, warn

State = dict[str, Any]
"""A tokenizer's JSON, or a part of it."""

# What a removed token is renamed to: its id between noncharacters, which no text holds.
RETIRED = "\ufdd0{}\ufdd1"
# Each of our rules ends in a comment with its token's id and its text's length.
_COMMENT = re.compile(r"\(\?#token ([0-9]+), length ([0-9]+)\)$")
# A letter or digit of a script that puts spaces between its words.
_LETTER = r"[\w&&[^\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
_NOT_IN_A_WORD = rf"(?!(?<={_LETTER}){_LETTER})"
# The Metaspace decoder drops every space in a text's first token. This drops only a leading one.
_SPACE_DECODER = {
    "type": "Sequence",
    "decoders": [
        {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": 1, "stop": 0},
    ],
}
# With a new word in them, these texts must decode as they did before it was added.
_PROBES = ("{}", "We like {}.", "So ({}) is")


def continuation_ids(tokenizer: Tokenizer, text: str) -> list[int]:
    """Tokenise a text as if it followed other text, so that no space is put before it."""
    lead = "a" if text[:1].isspace() else "\n"
    whole, first = tokenizer([lead + text, lead], add_special_tokens=False).input_ids
    return list(whole[len(first) :])


def whole_words(tokenizer: Tokenizer) -> dict[int, int | None]:
    """Map the id of each long word after a space to that of the word without, if there is one."""
    model, space = tokenizer.backend_tokenizer.model, _space_symbol(_state(tokenizer))
    spellings = ((n, model.id_to_token(n) or "") for n in range(len(tokenizer)))
    word = re.compile(rf"{space}([A-Za-z]{{5,}})")
    return {n: model.token_to_id(found[1]) for n, x in spellings if (found := word.fullmatch(x))}


def with_word(tokenizer: Tokenizer, text: str) -> tuple[Backend, dict[str, int]]:
    """Build a backend in which `text` is one token. Also returns the id of each new form of it."""
    state, count = _state(tokenizer), tokenizer.backend_tokenizer.get_vocab_size()
    if not (space := _space_symbol(state)):
        backend = _backend_of(state)
        backend.add_tokens([AddedToken(text, single_word=_is_word(text))])
        return backend, {text: count}
    _prefix_only_the_start(state, space)
    if " " in text.strip() and state["decoder"]["type"] == "Metaspace":
        state["decoder"] = _SPACE_DECODER
    forms = [text] if text[0].isspace() else [text, f" {text}"]
    tokens = {form: _token(form, _in_alphabet(form, space)) for form in forms}
    (backend := _backend_of(state)).add_tokens(list(tokens.values()))
    token_ids = {form: _added_id(backend, token) for form, token in tokens.items()}
    state = json.loads(backend.to_str())
    rules = [_rule(x, tokens[x].content, token_ids[x]) for x in forms if tokens[x].content != x]
    # The longest first, so that "New York" is found before "York".
    steps = sorted([*rules, *_steps(state["normalizer"])], key=lambda step: -_comment(step)[1])
    backend = _backend_of(state | {"normalizer": _sequence(steps)})
    for probe in (probe.format(text.strip()) for probe in _PROBES):
        before = tokenizer(probe, add_special_tokens=False).input_ids
        after = backend.decode(backend.encode(probe, add_special_tokens=False).ids)
        if after not in (probe, tokenizer.backend_tokenizer.decode(before)):
            raise OptionError(f"this tokenizer would then give {probe!r} back as {after!r}")
    return backend, {form: token_id for form, token_id in token_ids.items() if token_id >= count}


def without_tokens(tokenizer: Tokenizer, token_ids: list[int]) -> Backend:
    """Build a backend that never gives these tokens, nor those that are merged from them.

    They are renamed, as a gap in the ids would renumber the added tokens at the next load.
    """
    model = (state := _state(tokenizer))["model"]
    if model["type"] not in ("BPE", "WordPiece"):
        raise OptionError(f"tokens cannot be removed from a {model['type']} tokenizer")
    for token_id in token_ids:
        spelling = tokenizer.backend_tokenizer.id_to_token(token_id)
        if spelling in model["vocab"]:
            model["vocab"][RETIRED.format(token_id)] = model["vocab"].pop(spelling)
        if "merges" in model:
            model["merges"] = [x for x in model["merges"] if spelling not in (*x, "".join(x))]
        for added in state["added_tokens"]:
            if added["id"] == token_id:
                added.update(content=RETIRED.format(token_id), normalized=False)
    steps = [step for step in _steps(state["normalizer"]) if _comment(step)[0] not in token_ids]
    return _backend_of(state | {"normalizer": _sequence(steps)})


def both_forms(tokenizer: Tokenizer, token_id: int) -> list[int]:
    """The token's id, and that of the same word after a space if both were added."""
    backend = tokenizer.backend_tokenizer
    added = {token.content: n for n, token in backend.get_added_tokens_decoder().items()}
    space = _space_symbol(_state(tokenizer))
    spaced = added.get(f"{space}{backend.id_to_token(token_id)}", token_id)
    own = spaced == token_id or backend.model.id_to_token(spaced) is not None
    return [token_id] if own else [token_id, spaced]


def set_backend(tokenizer: Tokenizer, backend: Backend) -> None:
    """Make the tokenizer use this backend, also after it is saved and loaded."""
    backend.encode_special_tokens = tokenizer.backend_tokenizer.encode_special_tokens
    tokenizer._tokenizer = backend
    if any(_comment(step)[1] for step in _steps(_state(tokenizer)["normalizer"])):
        # A model's own class builds its normaliser anew at each load. The general one reads it.
        for name in ("padding_side", "truncation_side", "model_input_names"):
            tokenizer.init_kwargs[name] = value = getattr(tokenizer, name)
            setattr(tokenizer, name, value)  # A class attribute would go with the class.
        tokenizer.__class__ = transformers.PreTrainedTokenizerFast


def _added_id(backend: Backend, token: AddedToken) -> int:
    """The id of a token that was just added to the backend."""
    token_id = backend.token_to_id(token.content)
    assert token_id is not None
    return token_id


def _token(form: str, spelling: str) -> AddedToken:
    """The added token for one form of a word, which the vocabulary's alphabet writes `spelling`."""
    whole = spelling == form and _is_word(form)  # Otherwise its rule sees to that.
    return AddedToken(spelling, single_word=whole, lstrip=form[0] == " ", normalized=True)


def _rule(form: str, spelling: str, token_id: int) -> State:
    """The normaliser step that rewrites `form` as `spelling` wherever it is a whole word.

    A space stays before a spaced word, to part it from the word before. Its token takes it.
    """
    word = form.removeprefix(" ")
    pattern = "".join(rf"\x{{{ord(letter):x}}}" for letter in word) + _NOT_IN_A_WORD
    if word == form:
        pattern, content = _NOT_IN_A_WORD + pattern, spelling
    elif spelling[1:] == word:  # Leaving the letters alone keeps their offsets.
        pattern, content = rf"(?<!\s) (?={pattern})", f" {spelling[0]}"
    else:
        pattern, content = rf"(?<!\s) {pattern}", f" {spelling}"
    pattern += f"(?#token {token_id}, length {len(form)})"
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def _comment(step: State) -> tuple[int | None, int]:
    """The token id and the text length of a step that `_rule` made; None and 0 for any other."""
    match = _COMMENT.search(step.get("pattern", {}).get("Regex", ""))
    return (int(match[1]), int(match[2])) if match else (None, 0)


def _is_word(text: str) -> bool:
    """Whether the text starts or ends with a letter or digit of a script that has spaces."""
    ends = text[0] + text[-1]
    return bool(normalizers.Replace(Regex(_LETTER), "").normalize_str(ends) != ends)


def _space_symbol(state: State) -> str:
    """How the vocabulary writes a space before a word. Empty if it drops spaces, as BERT's does."""
    for step in _steps(state["decoder"]):
        if step["type"] == "ByteLevel":
            return "Ġ"
        if step["type"] == "Metaspace" or step.get("pattern") == {"String": "▁"}:
            return "▁"
    return ""


def _in_alphabet(form: str, space: str) -> str:
    """Write a text as the vocabulary does, whose symbol for a space is `space`."""
    if space == "▁":
        return form.replace(" ", space)
    bytewise = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return str(bytewise.pre_tokenize_str(form)[0][0])


def _prefix_only_the_start(state: State, space: str) -> None:
    """Leave SentencePiece's legacy mode, which puts a stray space after each added token."""
    steps, legacy = _steps(state["normalizer"]), False
    prepend = {"type": "Prepend", "prepend": space}
    replace = {"type": "Replace", "pattern": {"String": " "}, "content": space}
    if prepend in steps and state["pre_tokenizer"] is None:
        state["normalizer"] = _sequence([x for x in steps if x not in (prepend, replace)])
        state["pre_tokenizer"] = {"type": "Metaspace", "replacement": space, "split": False}
    for step in _steps(state["pre_tokenizer"]):
        if step["type"] == "Metaspace" and step.get("prepend_scheme", "always") == "always":
            step["prepend_scheme"], legacy = "first", True
    if legacy:
        warn("the tokenizer no longer puts a space after each special or added token")


def _steps(part: State | None) -> list[State]:
    """The flat list of steps in a normaliser, a pre-tokenizer or a decoder, which may be absent."""
    if part is None or part["type"] != "Sequence":
        return [part] if part else []
    (inner,) = (value for value in part.values() if isinstance(value, list))
    return [step for member in inner for step in _steps(member)]


def _sequence(steps: list[State]) -> State | None:
    """The normaliser that runs these steps in order; None if there are none."""
    if len(steps) > 1:
        return {"type": "Sequence", "normalizers": steps}
    return next(iter(steps), None)


def _state(tokenizer: Tokenizer) -> State:
    """The tokenizer's JSON, without the padding and truncation that each call sets anew."""
    state: State = json.loads(tokenizer.backend_tokenizer.to_str())
    return state | {"padding": None, "truncation": None}


def _backend_of(state: State) -> Backend:
    return Backend.from_str(json.dumps(state))
