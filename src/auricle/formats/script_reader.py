"""Reading a text that is to be aligned: a script, or a transcript that was corrected."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

from auricle import formats
from auricle.base.text import one_line, without_direction_marks
from auricle.base.text_files import MAX_TEXT_BYTES, read_text
from auricle.errors import FormatError
from auricle.formats import subtitle_reader
from auricle.formats.labels import LEADING_TIME, split_labels
from auricle.transcript import Segment, Transcript

# Over 48 hours of fast speech.
_MOST_CHARACTERS = 5_000_000


def read(path: Path) -> Transcript:
    """A segment for each line, paragraph, cue or segment of the file. Their times mean nothing."""
    if (suffix := path.suffix.lower()) in (".json", *subtitle_reader.SUFFIXES):
        script = formats.read(path)
    else:
        lines = _paragraphs(path) if suffix == ".docx" else read_text(path).split("\n")
        if lines and lines[0].startswith("{\\rtf"):
            raise FormatError(f"{path}: rich text (RTF); save it as plain text or as .docx")
        script = from_lines(lines)
    if len(text := script.text) > _MOST_CHARACTERS:
        raise FormatError(f"{path}: longer than the limit of {_MOST_CHARACTERS:,} characters")
    if not any(map(str.isalnum, text)):
        raise FormatError(f"{path}: has no words")
    return script


def from_lines(lines: Sequence[str]) -> Transcript:
    """A time in brackets before a line is dropped, and a name there holds until the next.

    Blank lines stay as empty segments, so that a message can give a line's number.
    """
    texts = [one_line(without_direction_marks(line)).strip() for line in lines]
    texts = [text[time.end() :] if (time := LEADING_TIME.match(text)) else text for text in texts]
    labelled, speaker, segments = iter(split_labels(list(filter(None, texts)))), None, []
    for name, text in (next(labelled) if text else (None, "") for text in texts):
        segments.append(Segment(0, 0, text, speaker := name or speaker))
    return Transcript(tuple(segments))


def _paragraphs(path: Path) -> list[str]:
    """The text of a Word file, in tables too, as if all tracked changes were accepted."""
    import docx

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_TEXT_BYTES:
                raise FormatError(f"{path}: larger than the limit of {MAX_TEXT_BYTES // 2**20} MiB")
        body = docx.Document(str(path)).element.body
    except FormatError:
        raise
    except Exception as error:  # The ZIP and XML libraries share no narrower base.
        cause = getattr(error, "strerror", None) or "not a Word file, or damaged"
        raise FormatError(f"{path}: {cause[0].lower()}{cause[1:]}") from error
    runs = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]"
    texts = ("".join(run.text for run in x.xpath(runs)) for x in body.xpath(".//w:p"))
    return [line for text in texts for line in text.split("\n")]
