"""SubRip subtitles. Where several people speak, a cue names its speaker when that changes."""

import re

from auricle.base.clock import clock
from auricle.formats.cues import cues
from auricle.transcript import Transcript

# SubRip has no escapes. An invisible word joiner keeps these from being read as markup.
_MARKUP = re.compile(r"<(?=[/a-zA-Z])|\{(?=\\)|--(?=>)")


def render(transcript: Transcript) -> str:
    """The transcript as numbered SubRip cues."""
    blocks = []
    for number, cue in enumerate(cues(transcript, named=len(transcript.speakers) > 1), 1):
        text = _MARKUP.sub(lambda match: match[0] + "\u2060", "\n".join(cue.lines))
        blocks.append(f"{number}\n{clock(cue.start, ',')} --> {clock(cue.end, ',')}\n{text}\n\n")
    return "".join(blocks)
