"""Outputs in a folder with settings of version 1, which have no record of their origin.

Nothing tells whether they were corrected, so they are never replaced. This module judges whether
they belong to the recording that now has their name.
"""

import re
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from auricle.audio.recording import open_recording
from auricle.base.ownership import OccupiedError
from auricle.base.text_files import read_text
from auricle.errors import AudioError, AuricleWarning, FormatError
from auricle.formats import render
from auricle.transcript import Transcript

# A header counts a codec's padding, which is not decoded.
_SAME_SECONDS = 0.1
# Decoders differ in what they make of a file's timestamps and of a damaged end.
_SAME_LENGTH_SHARE = 0.05
# Corrections and a newer Auricle leave most pairs of words; other talk shares few.
_SAME_PAIRS_SHARE = 0.5
_WITH_WORDS = (".txt", ".srt", ".vtt", ".tsv")


def seem_current(outputs: list[Path], recording: Path, options: dict[str, Any]) -> bool:
    """Whether the files' dates, and the duration and language in the JSON, fit the recording."""
    if not recording.exists():
        return True
    written, status = min(path.stat().st_mtime for path in outputs), recording.stat()
    if (saved := _saved_transcript(outputs)) is None:
        return max(status.st_mtime, status.st_ctime) <= written
    if status.st_mtime > written or options.get("language") not in (None, saved.language):
        return False
    with (
        suppress(AudioError),
        warnings.catch_warnings(action="ignore", category=AuricleWarning),
        open_recording(recording) as opened,
    ):
        return abs((opened.stated_seconds or 0) - saved.duration) <= _SAME_SECONDS
    return False


def confirm(outputs: list[Path], new: Transcript, options: dict[str, Any]) -> Transcript:
    """Raise `OccupiedError` unless the outputs largely agree with the `new` transcript.

    Returns the transcript to write further formats from: their JSON if they have one, else `new`.
    """
    if saved := _saved_transcript(outputs):
        path, gap = outputs[0], abs(saved.duration - new.duration)
        agrees = (
            gap <= max(_SAME_SECONDS, _SAME_LENGTH_SHARE * new.duration)
            and options.get("language") in (None, saved.language)
            and _alike(saved.text, new.text)
        )
    else:
        path = next((path for path in outputs if path.suffix in _WITH_WORDS), outputs[0])
        text, new_text = read_text(path), render(new, path.suffix[1:], path.stem)
        agrees = _alike(text, new_text) if path.suffix in _WITH_WORDS else text == new_text
    if not agrees:
        raise OccupiedError(path, "does not match this recording, and may hold corrections")
    return saved or new


def _saved_transcript(outputs: list[Path]) -> Transcript | None:
    """The transcript in the JSON, which is first among the outputs. None if there is none."""
    with suppress(FormatError):
        return Transcript.load(outputs[0]) if outputs[0].suffix == ".json" else None
    return None


def _alike(one: str, other: str) -> bool:
    first, second = _word_pairs(one), _word_pairs(other)
    return (first & second).total() >= _SAME_PAIRS_SHARE * (first.total() + second.total()) / 2


def _word_pairs(text: str) -> Counter[tuple[str, str]]:
    """Count the pairs of neighbouring words, leaving out times and numbered speakers."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(<v )?SPEAKER_\d+", "", text).casefold())
    return Counter(zip(["", *words], words, strict=False))
