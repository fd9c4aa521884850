"""The options of the output formats."""

import math
from typing import Annotated, TypedDict

from auricle.errors import OptionError
from auricle.options import Option

LINE_WIDTH = 42
_NARROWEST = 10


def _line_width(width: int) -> int:
    if width < _NARROWEST:
        raise OptionError(f"max line width must be at least {_NARROWEST}, not {width}")
    return width


def _speed(value: float | str) -> float:
    try:
        speed = float(str(value).replace(",", "."))
    except ValueError:
        speed = math.nan
    if not 1 <= speed <= 100:
        raise OptionError(f"max cps must be a number from 1 to 100, not {value!r:.60}")
    return speed


class FormatOptions(TypedDict, total=False):
    """The keywords of `render` and `write`. Each format takes those that bear on it."""

    max_line_width: Annotated[
        int,
        Option(
            LINE_WIDTH, "Characters on a subtitle's line.", "N", most=200, normalise=_line_width
        ),
    ]
    max_line_count: Annotated[
        int | None, Option(None, "Lines in a subtitle.  [default: 2]", "N", most=6)
    ]
    """None allows further lines where more than two people talk at once."""
    max_cps: Annotated[
        float | None,
        Option(None, "The fastest reading speed, in characters a second.", "N", normalise=_speed),
    ]
    speaker_names: Annotated[bool, Option(True, "Leave the speakers' names out of subtitles.")]
    times: Annotated[bool, Option(True, "Leave the times out of txt, md and docx.")]
