"""NIST's STM: what each speaker said, as a reference to score against."""

import re
from collections import defaultdict
from pathlib import Path

from auricle.errors import FormatError
from auricle.formats.lines import span
from auricle.text_files import read_text
from auricle.transcript import Segment

_NOT_SPEECH = ("ignore_time_segment_in_scoring", "inter_segment_gap", "excluded_region")


def read(path: Path) -> dict[str, list[Segment]]:
    """The segments of each recording that the file names, in the order of their starts."""
    found = defaultdict(list)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip() or line.lstrip().startswith(";;"):
            continue
        fields = [*line.split(maxsplit=5), ""]
        if len(fields) < 6 or not (times := span(*fields[3:5])):
            raise FormatError(f"{path}: line {number} is not an STM segment")
        text = re.sub(r"^<[^<>\s]*>", "", fields[5]).strip()
        if fields[2].lower() not in _NOT_SPEECH and text.lower() not in _NOT_SPEECH:
            found[fields[0]].append(Segment(*times, text, fields[2]))
    return {name: sorted(segments, key=lambda s: s.start) for name, segments in found.items()}
