"""Reading the words of a text file, without the time, name and emotion that Auricle writes."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from auricle.errors import FormatError
from auricle.formats.lines import numbered_lines

_TIME = re.compile(r'\s*"?\[[0-9]+(:[0-9]+)+([.,][0-9]+)?\]\s*')
_PREFIX = re.compile(r"(?P<name>.+?)(?P<emotion> \([^()]+\))?:(\s+|$)")
_EMOTION = re.compile(r"\([^()\s]+\) ")
_NUMBERED = re.compile(r"speaker[ _]?[0-9]+", re.IGNORECASE)
_NAME_PARTICLES = "al bin da de del della den der di dos du el ibn la le ten ter van von y zu"
_LONGEST_NAME_WORDS = 5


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
    timed = {i: text[time.end() :] for i, text in enumerate(texts) if (time := _TIME.match(text))}
    prefixes = {i: prefix for i, text in timed.items() if (prefix := _PREFIX.match(text))}
    counts = Counter(prefix["name"] for prefix in prefixes.values())
    names = {
        prefix["name"]
        for prefix in prefixes.values()
        if _NUMBERED.fullmatch(prefix["name"]) or counts[prefix["name"]] > 1 or prefix["emotion"]
    }
    # Auricle puts a name after every time, and users rename speakers to anything.
    all_named = bool(names) and len(prefixes) == len(timed)

    lines = []
    for index, text in enumerate(texts):
        text, prefix = timed.get(index, text), prefixes.get(index)
        if prefix and (all_named or _is_like_a_name(prefix["name"])):
            sure = _is_like_a_name(prefix["name"]) and (all_named or prefix["name"] in names)
            lines.append(Line(text[prefix.end() :], "" if sure else prefix[0]))
        elif emotion := _EMOTION.match(text):
            lines.append(Line(text[emotion.end() :], emotion[0]))
        else:
            lines.append(Line(text))
    return lines


def _is_like_a_name(text: str) -> bool:
    """Whether it is like "agent" or "Jan van der Berg", and not like "The plan is simple"."""
    words = [word for word in text.split() if word not in _NAME_PARTICLES.split()]
    capitalised = not any(word[0].islower() for word in words[1:])
    return len(words) <= (_LONGEST_NAME_WORDS if capitalised else 2)
