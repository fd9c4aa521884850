"""Praat's TextGrid, in its long text form."""

from auricle.formats.tiers import tiers
from auricle.transcript import Transcript


def render(transcript: Transcript) -> str:
    """Interval tiers that span the whole recording."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    found = tiers(transcript)
    ends = (tier.intervals[-1].end / 1000 for tier in found if tier.intervals)
    whole = {"xmin": 0.0, "xmax": max(transcript.duration, 0.001, *ends)}
    listed = [
        {
            "class": "IntervalTier",
            "name": tier.name,
            "entries": [(start / 1000, end / 1000, text) for start, end, text in tier.intervals],
            **whole,
        }
        for tier in found
    ]
    return str(getTextgridAsStr({**whole, "tiers": listed}, "long_textgrid", True))
