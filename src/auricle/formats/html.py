"""One page to read, play and correct a transcript in. It works offline, and loads nothing."""

import hashlib
import re
from base64 import b64encode
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from auricle.transcript import Transcript

if TYPE_CHECKING:
    from auricle.audio.recording import Source

# Its script and style are built from web/.
_PARTS = Path(__file__).with_name("page")


def render(transcript: Transcript, name: str, audio: "Source | None", track: int | None) -> str:
    """The page as one document, with the transcript and what may be heard of any `audio` inside."""
    mp3 = peaks = b""
    if audio is not None:
        from auricle.audio.playback import playback_copy

        mp3, peaks = playback_copy(audio, track, transcript.redacted or ())
    script = (_PARTS / "page.js").read_text("utf-8")
    fields = {
        "name": escape(name),
        "style": (_PARTS / "page.css").read_text("utf-8"),
        "script": script,
        "hash": b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Only a "<" could end the element that holds the JSON.
        "transcript": transcript.to_json().replace("<", "\\u003c"),
        "audio": b64encode(mp3).decode(),
        "peaks": b64encode(peaks).decode(),
    }
    template = (_PARTS / "page.html").read_text("utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda match: fields[match[1]], template)
