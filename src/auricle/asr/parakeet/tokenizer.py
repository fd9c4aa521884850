"""Parakeet's tokens as text, and the script that each is written in."""

import re
import unicodedata

import numpy as np
from tokenizers import Tokenizer

from auricle.base.arrays import Ints
from auricle.errors import ModelError
from auricle.models.checkpoints import Checkpoint

_SPACE = "\u2581"
# The blank, the unknown token, and control tokens that only other models of NeMo's use.
_NO_TEXT = re.compile(r"<.+>")


class ParakeetTokenizer:
    """The `count` tokens of one checkpoint."""

    def __init__(self, checkpoint: Checkpoint, count: int) -> None:
        try:
            tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        except Exception as error:  # The tokenizers library raises nothing narrower.
            raise ModelError(
                f"{checkpoint.folder}: needs a readable tokenizer.json: {error}"
            ) from error
        names = (tokenizer.id_to_token(token) or "" for token in range(count))
        self.pieces = ["" if _NO_TEXT.fullmatch(x) else x.replace(_SPACE, " ") for x in names]
        """The text of each token, with the space before it if it starts a word."""

    def outside(self, script: str) -> Ints:
        """The tokens with a letter whose Unicode name does not begin with `script`."""
        letters = {letter for piece in self.pieces for letter in piece if letter.isalpha()}
        foreign = {x for x in letters if not unicodedata.name(x).startswith(script)}
        return np.flatnonzero([not foreign.isdisjoint(piece) for piece in self.pieces])
