"""Plain text for reading: a line for each turn, with its time, speaker and emotion."""

from auricle.base.clock import clock
from auricle.base.text import is_right_to_left, joined, one_line
from auricle.formats.direction import directed
from auricle.transcript import Segment, Transcript

# A speaker gets a new line, with a new time, after a pause or a paragraph of so many seconds.
_PARAGRAPH_PAUSE, _PARAGRAPH_SECONDS = 3.0, 45.0


def render(transcript: Transcript) -> str:
    """A line for each turn. Without speakers it is a segment to a line, as Whisper writes it."""
    paragraphs: list[list[Segment]] = []
    for segment in (segment for segment in transcript.segments if segment.text):
        if paragraphs and _continues(paragraphs[-1], segment):
            paragraphs[-1].append(segment)
        else:
            paragraphs.append([segment])
    return "".join(
        one_line(_line(paragraph, paragraph[0].language or transcript.language)) + "\n"
        for paragraph in paragraphs
    )


def _continues(paragraph: list[Segment], segment: Segment) -> bool:
    return (
        segment.speaker is not None
        and segment.speaker == paragraph[0].speaker
        and _emotion(segment) == _emotion(paragraph[0])
        and segment.start - paragraph[-1].end < _PARAGRAPH_PAUSE
        and segment.start - paragraph[0].start < _PARAGRAPH_SECONDS
    )


def _line(paragraph: list[Segment], language: str | None) -> str:
    first, text = paragraph[0], joined([segment.text for segment in paragraph])
    label = _emotion(first)
    if first.speaker is not None:
        label = f"[{clock(first.start)}] {f'{first.speaker} {label}'.strip()}:"
    return directed(text, label, right_to_left=is_right_to_left(text, language)) if label else text


def _emotion(segment: Segment) -> str:
    return f"({segment.emotion.label})" if segment.emotion else ""
