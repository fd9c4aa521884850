"""Plain text for reading: a line for each turn, with its time, speaker and emotion."""

from auricle.base.clock import clock
from auricle.formats.direction import directed
from auricle.formats.paragraphs import Paragraph, paragraphs
from auricle.transcript import Transcript

# A speaker gets a new line, with a new time, after a pause or a paragraph of so many seconds.
_PARAGRAPH_PAUSE, _PARAGRAPH_SECONDS = 3.0, 45.0


def render(transcript: Transcript, *, times: bool) -> str:
    """A line for each turn. Without speakers it is a segment to a line, as Whisper writes it."""
    found = paragraphs(transcript, _PARAGRAPH_PAUSE, _PARAGRAPH_SECONDS, join_unnamed=False)
    return "".join(f"{_line(paragraph, times)}\n" for paragraph in found)


def _line(paragraph: Paragraph, times: bool) -> str:
    if not (label := paragraph.label):
        return paragraph.text
    if times and paragraph.speaker:
        label = f"[{clock(paragraph.start)}] {label}"
    return directed(paragraph.text, label, right_to_left=paragraph.right_to_left)
