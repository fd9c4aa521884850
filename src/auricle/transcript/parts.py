"""What a transcript is made of. Times are seconds from the start of the recording."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Word:
    """One word with its time, the recogniser's probability for it, and its speaker if known."""

    word: str
    """Its text, with the space before it if there is one, as in Whisper's own output."""
    start: float
    end: float
    probability: float = 1.0
    speaker: str | None = None


@dataclass(frozen=True, slots=True)
class Classification:
    """A classifier's label for a stretch of sound. For emotion, it is how a voice sounds."""

    label: str
    probabilities: dict[str, float] = field(hash=False)
    layers: tuple[float, ...] = ()
    """What the encoder's convolutions, and then each layer, add to the label's logit.

    They sum to the label's log probability less the mean over all labels. A tiny model has none.
    """


@dataclass(frozen=True, slots=True)
class Segment:
    """A sentence or so, from one voice."""

    start: float
    end: float
    text: str
    speaker: str | None = None
    words: tuple[Word, ...] = ()
    emotion: Classification | None = None
    language: str | None = None
    """The code of the language that is spoken in it, if known."""
    paragraph: bool | None = None
    """Whether it begins a paragraph, where someone has chosen that. A new speaker always does."""

    @property
    def is_unspoken(self) -> bool:
        """Whether it is text that aligning did not find: of no length, and with no probability."""
        return self.start == self.end and {word.probability for word in self.words} == {0}


@dataclass(frozen=True, slots=True)
class Turn:
    """A stretch in which one person speaks."""

    start: float
    end: float
    speaker: str
