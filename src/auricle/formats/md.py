"""Markdown: a title, and a paragraph for each turn with the speaker in bold."""

import re

from auricle.base.clock import clock
from auricle.base.text import one_line
from auricle.formats.paragraphs import turn_paragraphs
from auricle.transcript import Transcript

# What CommonMark, or GitHub's tables, strike-through and formulas, would take for markup: anywhere,
# and at the start of a paragraph. An underscore inside a word is none.
_MARKUP = re.compile(r"[\\`*\[\]<>&~|$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")


def render(transcript: Transcript, name: str, *, times: bool) -> str:
    """The document, titled `name`."""
    blocks = [f"# {_escaped(one_line(name))}"]
    for paragraph in turn_paragraphs(transcript):
        label = _escaped(paragraph.label)
        parts = [
            f"[{clock(paragraph.start)}]" * times,
            label and f"**{label}**",
            _escaped(paragraph.text),
        ]
        blocks.append(" ".join(filter(None, parts)))
    return "\n\n".join(blocks) + "\n"


def _escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", text.strip())
    return re.sub(r"^([0-9]+)([.)])(?= |$)", r"\1\\\2", text)
