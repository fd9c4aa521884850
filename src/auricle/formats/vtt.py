"""WebVTT subtitles, with each cue's speaker in a voice tag."""

from html import escape

from auricle.base.clock import clock
from auricle.base.text import one_line
from auricle.formats.cues import cues
from auricle.formats.labels import guarded
from auricle.formats.options import FormatOptions
from auricle.transcript import Transcript


def render(transcript: Transcript, options: FormatOptions) -> str:
    """The transcript as a WebVTT file."""
    blocks = ["WEBVTT\n\n"]
    for cue in cues(transcript, named=False, options=options):
        speakers = [x if options["speaker_names"] else None for x in cue.speakers]
        lines = cue.lines if any(speakers) else list(map(guarded, cue.lines))
        if len(speakers) == 1:
            text = _voiced("\n".join(lines), speakers[0], "")
        else:
            text = cue.joined([_voiced(*x, "</v>") for x in zip(lines, speakers, strict=True)])
        blocks.append(f"{clock(cue.start, '.')} --> {clock(cue.end, '.')}\n{text}\n\n")
    return "".join(blocks)


def _voiced(text: str, speaker: str | None, end_tag: str) -> str:
    name, text = one_line(speaker or "").strip(), escape(text, quote=False)
    return f"<v {escape(name, quote=False)}>{text}{end_tag}" if name else text
