"""A table of segments, with times in milliseconds as in Whisper's own."""

import csv
import io

from auricle.base.text import one_line
from auricle.transcript import Transcript


def render(transcript: Transcript) -> str:
    """A header, and a row for each segment: start, end, speaker, text, and any emotion."""
    text = io.StringIO()
    table = csv.writer(text, delimiter="\t", lineterminator="\n")
    marked = any(segment.emotion for segment in transcript.segments)
    table.writerow(["start", "end", "speaker", "text", *["emotion"] * marked])
    for segment in transcript.segments:
        times = [round(1000 * segment.start), round(1000 * segment.end)]
        emotion = [segment.emotion.label if segment.emotion else ""] * marked
        table.writerow([*times, *map(_cell, [segment.speaker or "", segment.text, *emotion])])
    return text.getvalue()


def _cell(text: str) -> str:
    """The text on one line, after an apostrophe if a spreadsheet would take it for a formula."""
    text = one_line(text).strip()
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
