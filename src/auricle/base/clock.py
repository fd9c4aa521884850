"""Times as a clock shows them, and as people type them."""

import math
import re
from collections.abc import Iterable, Sequence
from numbers import Real

from auricle.errors import OptionError

Span = tuple[float, float]
"""A start and an end, in seconds."""

LATEST = 1e7
"""In seconds, over 100 days. A later time is refused."""
_TYPED = re.compile(r"([0-9]{1,8}(?::[0-5]?[0-9]){0,2})(?:[.,]([0-9]{1,9}))?s?")
_MOST_NAMED = 10


def clock(seconds: float, decimal_mark: str | None = None) -> str:
    """Format seconds as HH:MM:SS, with milliseconds after `decimal_mark` if one is given."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    text = f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}"
    return f"{text}{decimal_mark}{milliseconds:03d}" if decimal_mark else text


def seconds_of(time: object) -> float:
    """A number of seconds, or a text such as 90, 1:30 or 1:02:03.5. Raises `OptionError`."""
    seconds = float(time) if isinstance(time, Real) else math.nan
    if isinstance(time, str) and (match := _TYPED.fullmatch(time.strip())):
        fields = reversed(match[1].split(":"))
        whole = sum(int(field) * 60**place for place, field in enumerate(fields))
        seconds = float(f"{whole}.{match[2] or 0}")
    if not 0 <= seconds <= LATEST:
        raise OptionError(f"{time!r:.60} is not a time; give seconds, M:SS or H:MM:SS")
    return seconds


def span_of(stretch: str | Sequence[object]) -> Span:
    """A pair of times, or a text such as 0-0:30. Without an end it lasts to that of the file."""
    times = re.split("[-–]", stretch) if isinstance(stretch, str) else stretch
    if not isinstance(times, Sequence) or len(times) != 2:
        raise OptionError(f"{stretch!r:.60} is not a stretch of time, such as 0-0:30")
    start = seconds_of(times[0] or 0)
    end = math.inf if times[1] in (None, "", math.inf) else seconds_of(times[1])
    if end <= start:
        raise OptionError(
            f"the end, {clock(end, '.')}, is not after the start, {clock(start, '.')}"
        )
    return start, end


def merged_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
    """The spans in order, with those joined that touch."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(found[-1][1], end)
        else:
            found.append((start, end))
    return tuple(found)


def listed(places: Sequence[str]) -> str:
    """The first few places for a message, and how many more there are."""
    others = len(places) - _MOST_NAMED
    return ", ".join(places[:_MOST_NAMED]) + (f" and {others} more" if others > 0 else "")
