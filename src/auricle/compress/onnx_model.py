"""Generating text with a model that `export_onnx` wrote. It needs no PyTorch."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from auricle.base.arrays import Floats
from auricle.errors import ModelError, OptionError
from auricle.models.json_files import read_object
from auricle.runtime.sessions import Session, thread_count

FORMAT_VERSION = 1
GRAPH, SETTINGS_FILE, TOKENIZER_FILE = "model", "generation.json", "tokenizer.json"
# A prompt goes through in pieces, as each of its tokens gets a logit for every token of the table.
_PIECE_TOKENS = 64

Cache = dict[str, Floats]


class OnnxModel:
    """The exported language model in a folder."""

    def __init__(self, folder: str | os.PathLike[str], *, threads: int | None = None) -> None:
        settings = read_object(path := Path(folder, SETTINGS_FILE))
        if (version := settings.get("format_version")) != FORMAT_VERSION:
            raise ModelError(f"{path}: format version {version} needs a newer Auricle")
        try:
            self._most, self._ends = int(settings["most_tokens"]), set(settings["end_tokens"])
            self.tokenizer = Tokenizer.from_file(str(Path(folder, TOKENIZER_FILE)))
        except Exception as error:  # The tokenizers library raises nothing narrower.
            raise ModelError(
                f"{folder}: its settings or its tokenizer are damaged: {error}"
            ) from error
        self._session = Session(Path(folder, f"{GRAPH}.onnx"), thread_count(threads))

    def logits(self, ids: Sequence[int], cache: Cache) -> Floats:
        """(tokens, table) after each of `ids`. `cache` starts empty, and is kept up to date."""
        if not cache:
            _, *shapes = self._session.input_shapes.items()
            cache |= {name: np.zeros((int(x[0]), 0, int(x[2])), np.float32) for name, x in shapes}
        if not 0 < len(ids) <= self._most - next(iter(cache.values())).shape[1]:
            raise OptionError(f"the model takes 1 to {self._most} tokens in all")
        *present, logits = self._session.run(input_ids=np.array(ids, np.int64), **cache)
        cache.update(zip(list(cache), present, strict=True))
        return logits

    def tokens(self, prompt: Sequence[int], most: int) -> Iterator[int]:
        """The likeliest next tokens, up to the end of the text or of the model's context."""
        cache: Cache = {}
        for start in range(0, max(len(prompt), 1), _PIECE_TOKENS):
            logits = self.logits(prompt[start : start + _PIECE_TOKENS], cache)
        for _ in range(min(most, self._most - len(prompt))):
            if (token := int(logits[-1].argmax())) in self._ends:
                return
            yield token
            logits = self.logits([token], cache)

    def generate(self, prompt: str, max_new_tokens: int = 50) -> str:
        """The text that follows `prompt`, by greedy search."""
        ids = self.tokenizer.encode(prompt).ids
        # A tokenizer may drop the space before a text's first word, so both are decoded together.
        whole: str = self.tokenizer.decode([*ids, *self.tokens(ids, max_new_tokens)])
        return whole[len(self.tokenizer.decode(ids)) :]
