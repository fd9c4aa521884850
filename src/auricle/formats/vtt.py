"""WebVTT subtitles, with each cue's speaker in a voice tag."""

from html import escape

from auricle.base.clock import clock
from auricle.base.text import one_line
from auricle.formats.cues import cues
from auricle.transcript import Transcript


def render(transcript: Transcript) -> str:
    """The transcript as a WebVTT file."""
    blocks = ["WEBVTT\n\n"]
    for cue in cues(transcript, named=False):
        if len(cue.speakers) == 1:
            text = _voiced("\n".join(cue.lines), cue.speakers[0], "")
        else:
            shared = zip(cue.lines, cue.speakers, strict=True)
            text = "\n".join(_voiced(line, speaker, "</v>") for line, speaker in shared)
        blocks.append(f"{clock(cue.start, '.')} --> {clock(cue.end, '.')}\n{text}\n\n")
    return "".join(blocks)


def _voiced(text: str, speaker: str | None, end_tag: str) -> str:
    name, text = one_line(speaker or "").strip(), escape(text, quote=False)
    return f"<v {escape(name, quote=False)}>{text}{end_tag}" if name else text
