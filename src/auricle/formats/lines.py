"""What the readers of references share."""

_LATEST = 1e7


def span(start: str, other: str, *, length: bool = False) -> tuple[float, float] | None:
    """A start with an end, or with a `length`. None unless they are times in order."""
    try:
        first, last = float(start), float(other) + length * float(start)
    except ValueError:
        return None
    return (first, last) if 0 <= first <= last <= _LATEST else None
