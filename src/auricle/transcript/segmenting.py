"""Grouping timed words into segments."""

from collections.abc import Hashable, Sequence

from auricle.base.text import Break, breaks_after
from auricle.transcript.parts import Segment, Word

# A pause ends any segment, and a breath only a long one.
_PAUSE_SECONDS, _BREATH_SECONDS = 1.5, 0.3
# A long sentence is cut at its next clause end or breath, and at last after any word.
_LONG_SECONDS, _LONGEST_SECONDS = 15.0, 30.0


def segments(
    words: Sequence[Word], voices: Sequence[Hashable], language: str | None = None
) -> list[Segment]:
    """Group words into segments, which end at a sentence end, a long pause or another voice.

    `voices` has an item for each word, and any change in it starts a new segment.
    """
    groups: list[list[Word]] = []
    breaks = breaks_after([word.word for word in words], language)
    for index, word in enumerate(words):
        if (
            not groups
            or voices[index] != voices[index - 1]
            or _is_complete(groups[-1], breaks[index - 1], word)
        ):
            groups.append([])
        groups[-1].append(word)
    return [
        Segment(
            group[0].start,
            group[-1].end,
            "".join(word.word for word in group).strip(),
            group[0].speaker,
            tuple(group),
        )
        for group in groups
    ]


def _is_complete(group: list[Word], ending: Break, following: Word) -> bool:
    length, pause = following.end - group[0].start, following.start - group[-1].end
    if ending is Break.SENTENCE or pause >= _PAUSE_SECONDS:
        return True
    if ending is Break.NONE or length <= _LONG_SECONDS:
        return False
    return ending is Break.CLAUSE or pause > _BREATH_SECONDS or length > _LONGEST_SECONDS
