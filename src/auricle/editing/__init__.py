"""What is done to a finished transcript. Each operation returns a new one.

Words that stay keep their times, and text, words and turns always agree.
"""

from auricle.editing.cleaning import clean
from auricle.editing.redaction import redact
from auricle.editing.replacement import replace_text
from auricle.editing.segments import join_segments, split_segment
from auricle.editing.speakers import assign_speaker, rename_speakers

__all__ = [
    "assign_speaker",
    "clean",
    "join_segments",
    "redact",
    "rename_speakers",
    "replace_text",
    "split_segment",
]
