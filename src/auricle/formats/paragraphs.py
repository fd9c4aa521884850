"""A transcript as paragraphs for reading, each in one voice."""

from typing import NamedTuple

from auricle.base.text import encodable, is_right_to_left, joined, one_line
from auricle.transcript import Segment, Transcript

# A long turn gets a new time now and then. Without speakers, a pause is all that shows a turn.
_TURN_SECONDS, _UNNAMED_PAUSE, _UNNAMED_SECONDS = 180.0, 2.0, 45.0


class Paragraph(NamedTuple):
    """Segments in a row. The texts are each on one line, and blank where there is none."""

    start: float
    speaker: str
    emotion: str
    """Its label in brackets."""
    text: str
    language: str | None
    right_to_left: bool

    @property
    def label(self) -> str:
        """The speaker and the emotion as they stand before the text."""
        return f"{self.speaker} {self.emotion}".strip() + ":" * bool(self.speaker)


def turn_paragraphs(transcript: Transcript) -> list[Paragraph]:
    """A paragraph for each turn."""
    if transcript.speakers:
        return paragraphs(transcript, _TURN_SECONDS, _TURN_SECONDS)
    return paragraphs(transcript, _UNNAMED_PAUSE, _UNNAMED_SECONDS)


def paragraphs(
    transcript: Transcript, pause: float, longest: float, *, join_unnamed: bool = True
) -> list[Paragraph]:
    """A new one begins with another speaker or emotion, after a `pause`, or after `longest` s."""
    groups: list[list[Segment]] = []

    def continues(group: list[Segment], segment: Segment) -> bool:
        if segment.speaker != group[0].speaker or segment.paragraph:
            return False
        return segment.paragraph is False or (
            (join_unnamed or segment.speaker is not None)
            and _emotion(segment) == _emotion(group[0])
            and segment.start - group[-1].end < pause
            and segment.start - group[0].start < longest
        )

    for segment in (segment for segment in transcript.segments if segment.text):
        if groups and continues(groups[-1], segment):
            groups[-1].append(segment)
        else:
            groups.append([segment])
    return [_paragraph(group, group[0].language or transcript.language) for group in groups]


def _paragraph(group: list[Segment], language: str | None) -> Paragraph:
    first, whole = group[0], joined([segment.text for segment in group])
    speaker, emotion, text = (
        encodable(one_line(x)) for x in (first.speaker or "", _emotion(first), whole)
    )
    return Paragraph(
        first.start, speaker, emotion, text, language, is_right_to_left(text, language)
    )


def _emotion(segment: Segment) -> str:
    return f"({segment.emotion.label})" if segment.emotion else ""
