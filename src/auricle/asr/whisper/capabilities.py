"""Which languages and tasks a Whisper checkpoint can do, read from its files."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, cast

from auricle.asr.capabilities import Capabilities
from auricle.asr.whisper.config import WINDOW_SECONDS, WhisperConfig
from auricle.asr.whisper.tokenizer import WhisperTokenizer
from auricle.base.languages import language_code, language_name
from auricle.errors import ModelError
from auricle.models.checkpoints import GENERATION_CONFIG, Checkpoint
from auricle.options import Task

# Distil-Whisper and its imitators keep two decoder layers, and train them on one language.
_DISTILLED_LAYERS = 2
# The names of Distil-Whisper's own models, which are English but have every language's token.
_ENGLISH_NAME = re.compile(r"distil-(small|medium|large)(-v[0-9.]+)?")
_TURBO_NAME = re.compile(r"(whisper-)?large-v3-turbo")
_DISTILLED_CAVEAT = (
    "this is a distilled model, and most of those know only English; unless it was trained on {}, "
    "the text is wrong"
)


def read_capabilities(
    checkpoint: Checkpoint, config: WhisperConfig, tokenizer: WhisperTokenizer
) -> Capabilities:
    """The capabilities of an original, distilled or fine-tuned model."""
    english_only = Capabilities(
        WINDOW_SECONDS,
        frozenset(["en"]),
        "en",
        max_prompt_tokens=config.max_tokens // 2 - 1,
        takes_prefix=True,
    )
    if not config.multilingual:
        return english_only
    language, task = _settings(checkpoint, tokenizer)
    name = PurePosixPath(checkpoint.name).name.lower()
    english = bool(_ENGLISH_NAME.fullmatch(name))
    # Turbo and the distilled models lost decoder layers, and were then trained only to
    # transcribe. Asked to translate, they write the spoken language.
    pruned = config.decoder_layers < config.encoder_layers
    distilled = english or (pruned and config.decoder_layers <= _DISTILLED_LAYERS)
    language = language or ("en" if english else None)
    doubtful = tokenizer.languages.keys() - {"en"} if distilled and not language else set()
    return replace(
        english_only,
        languages=frozenset([language] if distilled and language else tokenizer.languages),
        language=language,
        task=task,
        translates=task == "translate" or not (pruned or english or _TURBO_NAME.fullmatch(name)),
        detects_language=True,
        caveats={code: _DISTILLED_CAVEAT.format(language_name(code)) for code in doubtful},
    )


def _settings(checkpoint: Checkpoint, tokenizer: WhisperTokenizer) -> tuple[str | None, Task]:
    """The language and the task that a fine-tuned model sets, in Transformers' order."""
    settings = checkpoint.json(GENERATION_CONFIG, required=False)
    language, task = settings.get("language"), settings.get("task")
    try:
        if language is None and task is None:
            forced = settings.get("forced_decoder_ids")
            language, task = _forced(forced, tokenizer)
            if forced is None:
                # Older fine-tunes set it in config.json, where OpenAI's own models all say English.
                language, _ = _forced(
                    checkpoint.json("config.json").get("forced_decoder_ids"), tokenizer
                )
                language = None if language == "en" else language
        if isinstance(language, list):  # One for each clip of a batch.
            language = language[0] if len(set(language)) == 1 else None
        code = language_code(language.strip("<|>")) if language else None
        if code and code not in tokenizer.languages:
            raise ValueError(f"its tokenizer lacks {language_name(code)}")
        if task and task not in tokenizer.tasks:
            raise ValueError(f"unknown task {task!r}")
    except (AttributeError, TypeError, ValueError) as error:
        raise ModelError(
            f"{checkpoint.folder}: the language or task in its settings cannot be used: {error}"
        ) from error
    return code, cast(Task, task or "transcribe")


def _forced(pairs: Any, tokenizer: WhisperTokenizer) -> tuple[str | None, str | None]:
    """The language and the task among `forced_decoder_ids`, which are (position, token) pairs."""
    tokens = {token for _, token in pairs or ()}
    language, task = (
        next((name for name, token in names.items() if token in tokens), None)
        for names in (tokenizer.languages, tokenizer.tasks)
    )
    return language, task
