"""Which languages and tasks a checkpoint can do, and which it does unless told otherwise."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Self, cast

from auricle.asr.whisper.config import WhisperConfig
from auricle.asr.whisper.tokenizer import Vocabulary
from auricle.base.languages import language_code, language_name
from auricle.errors import ModelError, OptionError, Warnings
from auricle.models.checkpoints import GENERATION_CONFIG, Checkpoint
from auricle.options import Task

# Distil-Whisper and its imitators keep two decoder layers, and train them on one language.
_DISTILLED_LAYERS = 2
# The names of Distil-Whisper's own models, which are English but have every language's token.
_ENGLISH_NAME = re.compile(r"distil-(small|medium|large)(-v[0-9.]+)?")
_TURBO_NAME = re.compile(r"(whisper-)?large-v3-turbo")
# The share of the vote above which detection is more than a guess.
_SURE = 0.5


@dataclass(frozen=True)
class Abilities:
    languages: frozenset[str]
    """The languages that may be asked for."""
    language: str | None
    """The language that the model is made for, if there is one."""
    task: Task
    translates: bool
    distilled: bool

    @classmethod
    def read(cls, checkpoint: Checkpoint, config: WhisperConfig, vocabulary: Vocabulary) -> Self:
        if not config.multilingual:
            return cls(frozenset(["en"]), "en", "transcribe", translates=False, distilled=False)
        language, task = _settings(checkpoint, vocabulary)
        name = PurePosixPath(checkpoint.repository or checkpoint.folder.resolve().name).name.lower()
        english = bool(_ENGLISH_NAME.fullmatch(name))
        # Turbo and the distilled models lost decoder layers, and were then trained only to
        # transcribe. Asked to translate, they write the spoken language.
        pruned = config.decoder_layers < config.encoder_layers
        distilled = english or (pruned and config.decoder_layers <= _DISTILLED_LAYERS)
        language = language or ("en" if english else None)
        return cls(
            frozenset([language] if distilled and language else vocabulary.languages),
            language,
            task,
            task == "translate" or not (pruned or english or _TURBO_NAME.fullmatch(name)),
            distilled,
        )

    def choose_task(self, asked: Task | None) -> Task:
        if asked == "translate" and not self.translates:
            known = f"knows only {self._only} and " if self._only else ""
            raise OptionError(
                f"this model {known}was not trained to translate; choose a multilingual one with "
                "a whole decoder, such as small or large-v3"
            )
        return asked or self.task

    def choose_language(self, asked: str | None, warnings: Warnings) -> str | None:
        """The language to decode in, or None if the speech must be heard first."""
        if asked is None:
            # Only a model with language tokens can tell that the speech is in another language.
            return "en" if self._only and not self.distilled else None
        if asked not in self.languages:
            raise OptionError(
                f"this model knows only {self._only}; choose a multilingual one, such as small"
                if self._only
                else f"this model does not know {language_name(asked)}"
            )
        for doubt in self._doubts_if_distilled(asked):
            warnings.add(doubt)
        return asked

    def doubts(self, detected: str, share: float) -> list[str]:
        """What to warn of after the language `detected` won that share of the vote."""
        name = language_name(detected)
        if self.language is None:
            unclear = (
                f"the language is unclear, and was taken for {name}; if that is wrong, give it"
            )
            return self._doubts_if_distilled(detected) + ([unclear] if share < _SURE else [])
        if detected == self.language or share <= _SURE:
            return []
        remedy = "choose a multilingual model" if self._only else "give the language"
        return [
            f"the speech sounds like {name}, but this model is made for "
            f"{language_name(self.language)} and took it for that; if the text is wrong, {remedy}"
        ]

    @property
    def _only(self) -> str | None:
        return language_name(min(self.languages)) if len(self.languages) == 1 else None

    def _doubts_if_distilled(self, language: str) -> list[str]:
        if not self.distilled or self.language or language == "en":
            return []
        return [
            "this is a distilled model, and most of those know only English; unless it was "
            f"trained on {language_name(language)}, the text is wrong"
        ]


def _settings(checkpoint: Checkpoint, vocabulary: Vocabulary) -> tuple[str | None, Task]:
    """The language and the task that a fine-tuned model sets, in Transformers' order."""
    settings = checkpoint.json(GENERATION_CONFIG, required=False)
    language, task = settings.get("language"), settings.get("task")
    try:
        if language is None and task is None:
            forced = settings.get("forced_decoder_ids")
            language, task = _forced(forced, vocabulary)
            if forced is None:
                # Older fine-tunes set it in config.json, where OpenAI's own models all say English.
                language, _ = _forced(
                    checkpoint.json("config.json").get("forced_decoder_ids"), vocabulary
                )
                language = None if language == "en" else language
        if isinstance(language, list):  # One for each clip of a batch.
            language = language[0] if len(set(language)) == 1 else None
        code = language_code(language.strip("<|>")) if language else None
        if code and code not in vocabulary.languages:
            raise ValueError(f"its tokenizer lacks {language_name(code)}")
        if task and task not in vocabulary.tasks:
            raise ValueError(f"unknown task {task!r}")
    except (AttributeError, TypeError, ValueError) as error:
        raise ModelError(
            f"{checkpoint.folder}: the language or task in its settings cannot be used: {error}"
        ) from error
    return code, cast(Task, task or "transcribe")


def _forced(pairs: Any, vocabulary: Vocabulary) -> tuple[str | None, str | None]:
    """The language and the task among `forced_decoder_ids`, which are (position, token) pairs."""
    tokens = {token for _, token in pairs or ()}
    language, task = (
        next((name for name, token in names.items() if token in tokens), None)
        for names in (vocabulary.languages, vocabulary.tasks)
    )
    return language, task
