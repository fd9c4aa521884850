"""Telling a speaker's name at the start of a line from text that only has a colon in it."""

import re
from collections import Counter
from collections.abc import Sequence

from auricle.base.text import has_letters, is_unspaced, without_direction_marks
from auricle.options import MAX_NAME

WORD_JOINER = "\u2060"
"""An invisible character. Before a colon it says that what came before is no name."""
LEADING_TIME = re.compile(r'\s*"?\[[0-9]+(:[0-9]+)+([.,][0-9]+)?\]\s*')
NUMBERED = re.compile(r"speaker[ _]?[0-9]+", re.IGNORECASE)
# "Ann: ", as well as "- Ann: ", ">> Ann: " and WhisperX's "[SPEAKER_00]: ".
_LABEL = re.compile(
    rf"(?:- ?|>> ?)?(?:\[([^\[\]]{{1,{MAX_NAME}}})\]|([^:：]{{1,{MAX_NAME}}}?)) ?"
    r"(?::(?:\s+|$)|：\s*)"
)
_NAME_PARTICLES = "al bin da de del della den der di dos du el ibn la le ten ter van von y zu"
_LONGEST_NAME_WORDS, _LONGEST_UNSPACED_NAME = 5, 8


def is_like_a_name(text: str) -> bool:
    """Whether it is like "agent" or "Jan van der Berg", and not like "The plan is simple"."""
    words = [word for word in text.split() if word not in _NAME_PARTICLES.split()]
    capitalised = not any(word[0].islower() for word in words[1:])
    return len(words) <= (_LONGEST_NAME_WORDS if capitalised else 2)


def guarded(line: str) -> str:
    """A line without a name, so marked that its start is not taken for one."""
    if _label(without_direction_marks(line)) is None:
        return line
    return re.sub("[:：]", rf"{WORD_JOINER}\g<0>", line, count=1)


def split_labels(lines: Sequence[str]) -> list[tuple[str | None, str]]:
    """Each line's name, or None if it has none, and the rest of the line.

    A name must be a numbered one, or be one of several that recur. But if the first line has one
    and not all are the same, names are the rule, and any that is like one counts.
    """
    found = list(map(_label, lines))
    counts = Counter(label[0] for label in found if label)
    recurring = {name for name in counts if counts[name] > 1 and is_like_a_name(name)}
    names = {name for name in counts if NUMBERED.fullmatch(name)}
    if found and (first := found[0]):
        alike = {
            x for x in counts if _is_plain_name(x) and (first[0].islower() or not x[0].islower())
        }
        alike |= {x for x in counts if counts[x] > 1 and (x == first[0] or x in recurring)}
        if first[0] in alike and (len(alike) > 1 or counts[first[0]] > 1):
            names |= alike
    if names or len(recurring) > 1:
        names |= {name for name in recurring if _is_plain_name(name)}
    return [
        (_in_full(label[0], names), label[1]) if label and label[0] in names else (None, line)
        for label, line in zip(found, lines, strict=True)
    ]


def _label(line: str) -> tuple[str, str] | None:
    """What stands before the line's first colon, if that may be a name, and what follows it."""
    if not (match := _LABEL.match(line)):
        return None
    name = (match[1] or match[2]).strip()
    return (name, line[match.end() :]) if has_letters(name) and WORD_JOINER not in name else None


def _is_plain_name(name: str) -> bool:
    """Unlike "He said", or the end of a sentence and the start of the next."""
    if is_unspaced(name[0]):
        return len(name) <= _LONGEST_UNSPACED_NAME
    last = name.split()[-1]
    return (
        is_like_a_name(name) and not re.search('[?!"]', name) and last.islower() <= name.islower()
    )


def _in_full(name: str, names: set[str]) -> str:
    """A name that was cut short to share a cue, as it stands elsewhere."""
    longer = [x for x in names if name.endswith("…") and x != name and x.startswith(name[:-1])]
    return longer[0] if len(longer) == 1 else name
