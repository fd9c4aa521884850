"""What a recogniser can do, and holding a caller's options against that."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from auricle.base.languages import language_name
from auricle.errors import OptionError, Warnings
from auricle.options import Task


@dataclass(frozen=True)
class Capabilities:
    """The limits of one model, and what it does unless told otherwise."""

    window_seconds: float
    """The longest window."""
    languages: frozenset[str]
    """The codes that may be asked for."""
    language: str | None = None
    """The language that the model is made for, if there is one."""
    task: Task = "transcribe"
    translates: bool = False
    detects_language: bool = False
    takes_language: bool = True
    """Whether it can be told the language. If not, it writes the one that it finds."""
    exact_times: bool = False
    """Whether its words' times are so exact that a gap between them can be decoded alone."""
    beam_size: int = 1
    """The beams that it searches with unless told otherwise."""
    max_prompt_tokens: int = 0
    takes_prefix: bool = False
    """Whether it can go on from given words. If not, live audio decodes them again."""
    caveats: Mapping[str, str] = field(default_factory=dict)
    """A warning for each language that it accepts and probably gets wrong."""

    @property
    def only_language(self) -> str | None:
        """The English name of its language, if it knows just one."""
        return language_name(min(self.languages)) if len(self.languages) == 1 else None

    def choose_task(self, asked: Task | None) -> Task:
        """The task to decode with. Raises `OptionError` if the model cannot do the one asked."""
        if asked == "translate" and not self.translates:
            known = f"knows only {self.only_language} and " if self.only_language else ""
            raise OptionError(
                f"this model {known}was not trained to translate; choose a multilingual one with "
                "a whole decoder, such as small or large-v3"
            )
        return asked or self.task

    def choose_languages(self, asked: str | None, warnings: Warnings) -> list[str]:
        """The codes in the option `language`. Raises `OptionError` if the model lacks one."""
        codes = asked.split(",") if asked else []
        for code in codes:
            if code not in self.languages:
                only = self.only_language
                raise OptionError(
                    f"this model knows only {only}; choose a multilingual one, such as small"
                    if only
                    else f"this model does not know {language_name(code)}; --model auto does"
                )
            if code in self.caveats:
                warnings.add(self.caveats[code])
        return codes
