"""NIST's RTTM: who speaks when."""

from collections.abc import Sequence

from auricle.base.text import one_line
from auricle.transcript import Transcript, Turn


def render(transcript: Transcript, name: str) -> str:
    """An RTTM line for each turn that has a length, with `name` as the file id."""
    return "".join(
        f"SPEAKER {_field(name)} 1 {turn.start:.3f} {turn.end - turn.start:.3f} <NA> <NA> "
        f"{_field(turn.speaker)} <NA> <NA>\n"
        for turn in turns_of(transcript)
        if round(turn.end - turn.start, 3) > 0
    )


def turns_of(transcript: Transcript) -> Sequence[Turn]:
    """The transcript's turns, or if it has none, a turn for each segment that has a speaker."""
    return transcript.turns or [
        Turn(segment.start, segment.end, segment.speaker)
        for segment in transcript.segments
        if segment.speaker is not None
    ]


def _field(text: str) -> str:
    """The text with underscores for its white space, at which fields are split."""
    return "_".join(one_line(text).split()) or "_"
