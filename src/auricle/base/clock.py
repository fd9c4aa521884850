"""Times as a clock shows them."""


def clock(seconds: float, decimal_mark: str | None = None) -> str:
    """Format seconds as HH:MM:SS, with milliseconds after `decimal_mark` if one is given."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    text = f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}"
    return f"{text}{decimal_mark}{milliseconds:03d}" if decimal_mark else text
