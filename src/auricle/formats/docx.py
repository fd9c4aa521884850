"""A Word document with a paragraph for each turn: `[00:01:05] Ann: text`.

NVivo, MAXQDA and ATLAS.ti look for the time at the start of each paragraph, and for the speaker
before a colon. So there is no heading, and the title is only among the document's properties.
"""

import io
import zipfile
from typing import TYPE_CHECKING, Any

from auricle.base.clock import clock
from auricle.base.languages import LANGUAGES
from auricle.base.text import encodable, one_line
from auricle.formats.paragraphs import Paragraph, turn_paragraphs
from auricle.transcript import Transcript

if TYPE_CHECKING:
    from docx.document import Document

_LONGEST_TITLE = 255


def encode(transcript: Transcript, name: str, *, times: bool) -> bytes:
    """The file's bytes, which are the same on every run."""
    document = _styled_document()
    about = document.core_properties
    about.title = encodable(one_line(name))[:_LONGEST_TITLE]
    about.author = about.last_modified_by = about.comments = ""
    for paragraph in turn_paragraphs(transcript):
        _add(document, paragraph, times)
    document.save(saved := io.BytesIO())
    return _undated(saved)


def _styled_document() -> "Document":
    import docx
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Pt, RGBColor

    document = docx.Document()
    styles: Any = document.styles
    body = styles.add_style("Transcript", WD_STYLE_TYPE.PARAGRAPH)
    body.base_style, body.font.name, body.font.size = styles["Normal"], "Calibri", Pt(11)
    body.paragraph_format.space_after, body.paragraph_format.line_spacing = Pt(10), 1.15
    speaker = styles.add_style("Speaker", WD_STYLE_TYPE.CHARACTER)
    speaker.font.bold = speaker.font.cs_bold = True
    styles.add_style("Timestamp", WD_STYLE_TYPE.CHARACTER).font.color.rgb = RGBColor(102, 102, 102)
    return document


def _add(document: "Document", paragraph: Paragraph, times: bool) -> None:
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    added: Any = document.add_paragraph()
    added._p.style = "Transcript"  # Giving a style by its name takes milliseconds each time.
    if paragraph.right_to_left:
        added._p.pPr.append(OxmlElement("w:bidi"))
    if times:
        added.add_run(f"[{clock(paragraph.start)}] ")._r.style = "Timestamp"
    if paragraph.label:
        label = added.add_run(paragraph.label)
        label._r.style, label.bold = "Speaker", True  # Importers look at the run alone.
        added.add_run(" ")
    text = added.add_run(paragraph.text)
    text.font.rtl = paragraph.right_to_left or None
    if paragraph.language in LANGUAGES:  # For the spelling check.
        kind = qn("w:bidi" if paragraph.right_to_left else "w:val")
        text._r.get_or_add_rPr().append(OxmlElement("w:lang", {kind: paragraph.language}))


def _undated(saved: io.BytesIO) -> bytes:
    """The archive without the time at which it was written."""
    content = io.BytesIO()
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(content, "w") as new:
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), old.read(name), zipfile.ZIP_DEFLATED)
    return content.getvalue()
