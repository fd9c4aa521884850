"""Reading the words of a text file, without the time, name and emotion that Auricle writes."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from auricle.errors import FormatError
from auricle.formats.labels import LEADING_TIME, NUMBERED, is_like_a_name
from auricle.formats.lines import numbered_lines

_PREFIX = re.compile(r"(?P<name>.+?)(?P<emotion> \([^()]+\))?:(\s+|$)")
_EMOTION = re.compile(r"\([^()\s]+\) ")


class Line(NamedTuple):
    """The spoken text of one line of a file."""

    text: str
    doubtful: str = ""
    """A prefix that was taken off, and may be the start of the sentence as well as a label."""


def read(path: Path) -> list[Line]:
    """Read the lines that are not blank. A name is only looked for after a time."""
    texts = [text for _, text in numbered_lines(path)]
    if texts and texts[0].startswith("{\\rtf"):
        raise FormatError(f"{path}: rich text (RTF); save it as plain text")
    timed = {
        i: text[time.end() :] for i, text in enumerate(texts) if (time := LEADING_TIME.match(text))
    }
    prefixes = {i: prefix for i, text in timed.items() if (prefix := _PREFIX.match(text))}
    counts = Counter(prefix["name"] for prefix in prefixes.values())
    names = {
        prefix["name"]
        for prefix in prefixes.values()
        if NUMBERED.fullmatch(prefix["name"]) or counts[prefix["name"]] > 1 or prefix["emotion"]
    }
    # Auricle puts a name after every time, and users rename speakers to anything.
    all_named = bool(names) and len(prefixes) == len(timed)

    lines = []
    for index, text in enumerate(texts):
        text, prefix = timed.get(index, text), prefixes.get(index)
        if prefix and (all_named or is_like_a_name(prefix["name"])):
            sure = is_like_a_name(prefix["name"]) and (all_named or prefix["name"] in names)
            lines.append(Line(text[prefix.end() :], "" if sure else prefix[0]))
        elif emotion := _EMOTION.match(text):
            lines.append(Line(text[emotion.end() :], emotion[0]))
        else:
            lines.append(Line(text))
    return lines
