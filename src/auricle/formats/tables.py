"""A table of segments: TSV as Whisper's own, and CSV for a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterator

from auricle.base.text import one_line
from auricle.transcript import Transcript

_FORMULA_STARTS = "=+-@＝＋－＠"


def render_tsv(transcript: Transcript) -> str:
    """Times are milliseconds."""
    rows, text = _rows(transcript, lambda seconds: str(round(1000 * seconds))), io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def render_csv(transcript: Transcript) -> str:
    """Times are seconds. The byte order mark tells Excel that it is UTF-8."""
    csv.writer(text := io.StringIO()).writerows(_rows(transcript, "{:.3f}".format))
    # In many countries Excel begins a cell at each semicolon, even within quotation marks.
    return "\ufeff" + re.sub(f';(?=[ "]*[{re.escape(_FORMULA_STARTS)}])', ";'", text.getvalue())


def _rows(transcript: Transcript, time: Callable[[float], str]) -> Iterator[list[str]]:
    """A header, and a row for each segment: start, end, speaker, text, and any emotion."""
    marked = any(segment.emotion for segment in transcript.segments)
    yield ["start", "end", "speaker", "text", *["emotion"] * marked]
    for segment in transcript.segments:
        emotion = [segment.emotion.label if segment.emotion else ""] * marked
        texts = map(_cell, [segment.speaker or "", segment.text, *emotion])
        yield [time(segment.start), time(segment.end), *texts]


def _cell(text: str) -> str:
    """The text on one line, after an apostrophe if a spreadsheet would take it for a formula."""
    text = one_line(text).strip()
    return f"'{text}" if text.startswith(tuple(_FORMULA_STARTS)) else text
