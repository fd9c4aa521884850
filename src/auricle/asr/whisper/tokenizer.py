"""Whisper's tokens: the special ones, text to tokens, and tokens to words."""

import codecs
from collections.abc import Sequence

from tokenizers import Tokenizer, models, pre_tokenizers

from auricle.asr.tokens import spelled_words
from auricle.base.languages import LANGUAGES
from auricle.errors import ModelError
from auricle.models.checkpoints import Checkpoint


def _byte_of_character() -> dict[str, int]:
    """Byte-level BPE writes printable bytes as themselves and the rest from U+0100 on."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    return {chr(b): b for b in printable} | {chr(256 + i): b for i, b in enumerate(others)}


_BYTES = _byte_of_character()


class WhisperTokenizer:
    """The tokens of one checkpoint. The attributes are the ids of the special ones."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        bpe, special = _read(checkpoint)
        # It knows no special token, so a prompt that spells one out stays text.
        self._tokenizer = Tokenizer(bpe)
        self._tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)

        def find(*names: str) -> int:
            for name in (f"<|{name}|>" for name in names):
                if (token := special.get(name, self._tokenizer.token_to_id(name))) is not None:
                    return int(token)
            raise ModelError(f"{checkpoint.folder}: its tokenizer lacks <|{names[0]}|>")

        self.end = find("endoftext")
        """Every token below this is text, and none above it."""
        self.start = find("startoftranscript")
        self.previous = find("startofprev")
        self.no_speech = find("nospeech", "nocaptions")
        self.no_timestamps = find("notimestamps")
        self.tasks = {task: find(task) for task in ("transcribe", "translate")}
        self.languages = {
            code: special[f"<|{code}|>"] for code in LANGUAGES if f"<|{code}|>" in special
        }

    def encode(self, text: str) -> list[int]:
        """The tokens of plain text."""
        return list(self._tokenizer.encode(text.encode(errors="replace").decode()).ids)

    def spellings(self) -> list[bytes]:
        """The bytes of each token that is text."""
        return [self._spelling(token) for token in range(self.end)]

    def _spelling(self, token: int) -> bytes:
        return bytes(_BYTES[character] for character in self._tokenizer.id_to_token(token) or "")

    def pieces(self, tokens: Sequence[int]) -> list[str]:
        """Each token's text. A character that is split over tokens goes to the last of them."""
        decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        return [decoder.decode(self._spelling(token)) for token in tokens]

    def words(self, tokens: Sequence[int]) -> list[tuple[str, range]]:
        """Each word with its punctuation, and the tokens that spell it without."""
        return spelled_words(self.pieces(tokens))


def _read(checkpoint: Checkpoint) -> tuple[models.Model, dict[str, int]]:
    folder = checkpoint.folder
    try:
        if (folder / "tokenizer.json").exists():
            whole = Tokenizer.from_file(str(folder / "tokenizer.json"))
            added = whole.get_added_tokens_decoder()
            return whole.model, {token.content: number for number, token in added.items()}
        bpe = models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt"))
    except Exception as error:  # The tokenizers library raises nothing narrower.
        raise ModelError(
            f"{folder}: needs a readable tokenizer.json, or vocab.json with merges.txt: {error}"
        ) from error
    return bpe, checkpoint.json("added_tokens.json")
