"""What a speech recogniser must offer. Windows, language detection and guards are done for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from auricle.asr.capabilities import Capabilities
from auricle.audio.windows import Window
from auricle.base.arrays import Floats
from auricle.options import Task
from auricle.runtime.encoders import Encoder, EncoderOutput
from auricle.runtime.workers import Job
from auricle.transcript import Word

Stop = Literal["end", "limit", "loop"]
"""Why decoding ended: at the end of the text, at the token limit, or in a repetition."""


@dataclass(frozen=True)
class Encoded:
    """A window, and what the recogniser's `decode` needs of it."""

    window: Window
    states: Floats
    output: EncoderOutput | None = None
    """The pass that made the states, for other stages to read. It is gone before decoding."""

    def without_output(self) -> "Encoded":
        """The same with a fraction of the memory, for a window that waits for its batch."""
        return Encoded(self.window, self.states)


@dataclass(frozen=True)
class Prefix:
    """Words at the start of a window that are settled. Decoding goes on after them."""

    text: str
    frame: int
    """The frame of the window from which the next word may start."""


@dataclass(frozen=True)
class DecodingOptions:
    """How to decode. Only what the recogniser's capabilities allow is ever asked."""

    language: str | None = None
    task: Task = "transcribe"
    prompt: tuple[int, ...] = ()
    """Tokens from the recogniser's `tokenize`."""
    beam_size: int = 1
    prefix: Prefix | None = None
    vocabulary: tuple[str, ...] = ()
    """Terms for the search to favour, which `asr.vocabulary.Bias` does."""
    insist: bool = False
    """Whether this is speech that was skipped before, so that silence is the wrong answer."""


@dataclass(frozen=True)
class DecodingResult:
    """The text of one window, before the guards have seen it."""

    window: Window
    """The one that was decoded, or after a prefix the rest of it."""
    words: Sequence[Word]
    """In seconds from the start of `window`, each with the space before it."""
    avg_logprob: float = 0.0
    no_speech_prob: float | None = 0.0
    """None if the model cannot tell."""
    stop: Stop = "end"
    token_times: Sequence[float] | None = None
    """The moment that each token came from, if word times would hide a gap between them."""


class Recogniser(Protocol):
    """A speech-to-text model. It keeps nothing of a recording, and several threads may call it.

    A class that inherits from this needs only `capabilities`, `fingerprint`, `encode` and `decode`.
    """

    @property
    def capabilities(self) -> Capabilities:
        """What it can be asked for."""

    @property
    def fingerprint(self) -> str:
        """A name that changes whenever its results may."""

    @property
    def encoder(self) -> Encoder | None:
        """Its encoder, if other networks can read the layers."""
        return None

    def warm_up(self, job: Job) -> None:
        """Begin to load, on another core, what is needed only later. It returns at once."""
        return

    def encode(self, window: Window, job: Job) -> Encoded:
        """Run the encoder on a window of at most `capabilities.window_seconds`."""

    def decode(
        self, batch: Sequence[Encoded], options: DecodingOptions, job: Job
    ) -> list[DecodingResult]:
        """The text of each window. The same batch must always give the same results."""

    def language_probs(
        self, window: Window, stretches: Sequence[slice], job: Job, encoded: Encoded | None = None
    ) -> list[Mapping[str, float]]:
        """Each language's probability in each stretch of the window's frames, if it detects any.

        `encoded` is its own pass over the window, where there is one already.
        """
        return []

    def tokenize(self, text: str) -> list[int]:
        """The tokens of a prompt, if `capabilities.max_prompt_tokens` allows one."""
        return []
