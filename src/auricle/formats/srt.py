"""SubRip subtitles. Where several people speak, a cue names its speaker when that changes."""

import re

from auricle.base.clock import clock
from auricle.formats.cues import cues
from auricle.formats.labels import WORD_JOINER, guarded
from auricle.formats.options import FormatOptions
from auricle.transcript import Transcript

# SubRip has no escapes. An invisible word joiner keeps these from being read as markup.
_MARKUP = re.compile(r"<(?=[/a-zA-Z])|\{(?=\\)|--(?=>)|\\(?=[Nnh])")


def render(transcript: Transcript, options: FormatOptions) -> str:
    """The transcript as numbered SubRip cues."""
    blocks, named = [], options["speaker_names"] and len(transcript.speakers) > 1
    for number, cue in enumerate(cues(transcript, named=named, options=options), 1):
        lines = [x if label else guarded(x) for x, label in zip(cue.lines, cue.labels, strict=True)]
        text = _MARKUP.sub(lambda match: match[0] + WORD_JOINER, cue.joined(lines))
        blocks.append(f"{number}\n{clock(cue.start, ',')} --> {clock(cue.end, ',')}\n{text}\n\n")
    return "".join(blocks)
