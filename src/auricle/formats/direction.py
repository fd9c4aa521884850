"""Unicode's invisible marks that make a line of plain text read in the right direction."""

from auricle.base.text import first_direction

_LEFT_MARK, _RIGHT_MARK, _EMBED, _POP = "\u200e", "\u200f", "\u202b", "\u202c"
MOST_MARKS = 4
"""The most characters that `directed` adds to a line."""


def directed(text: str, label: str = "", *, right_to_left: bool) -> str:
    """Join a `label`, such as "Ann:", and a `text`, both laid out in the direction of the text.

    Some programs take a line's direction from its first letter, which the leading mark sets.
    Others, such as FFmpeg's subtitles, always start from the left, and heed only an embedding. The
    mark after the label keeps it from running together with a number or a foreign word.
    """
    mark, direction = (_RIGHT_MARK, "rtl") if right_to_left else (_LEFT_MARK, "ltr")
    line = f"{label} {text}".strip() if label else text
    if not right_to_left and "rtl" not in (first_direction(line), first_direction(label[::-1])):
        return line
    if label and text and first_direction(text[0]) != direction:
        line = f"{label}{mark} {text}"
    return f"{mark}{_EMBED}{line}{_POP}" if right_to_left else mark + line
