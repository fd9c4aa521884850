"""M3ED in its official split. Written from descriptions; it has not met the real corpus."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from auricle.base.text_files import read_text
from auricle.errors import FormatError, warn
from auricle.lab.corpora.labelled.items import Item

_LISTS = {"train": "train", "valid": "val", "test": "test"}
# A header and 0.1 s. The corpus has clips that are shorter, and some that are empty.
_FEWEST_BYTES = 44 + 3200


def items(root: Path) -> list[Item]:
    """The turns below `root`, without those whose file is missing or nearly empty."""
    annotation = root / "annotation.json"
    try:
        shows = json.loads(read_text(annotation))
        listed = [
            item
            for part, name in _LISTS.items()
            for show in read_text(root / "splitInfo" / f"movie_list_{name}.txt").split()
            for item in _turns(root, show, shows[show], part)
        ]
    except FormatError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FormatError(f"{annotation}: not M3ED's annotation: {error!r}") from error
    found = [x for x in listed if x.path.is_file() and x.path.stat().st_size >= _FEWEST_BYTES]
    if found and len(found) < len(listed):
        warn(f"{root}: {len(listed) - len(found)} clips are missing or too short, and are left out")
    return found


def _turns(root: Path, show: str, dialogues: dict[str, Any], part: str) -> Iterator[Item]:
    for dialogue in dialogues.values():
        for name, turn in dialogue["Dialog"].items():
            role = turn["Speaker"]  # A or B, which holds only within the dialogue.
            label = turn["EmoAnnotation"]["final_main_emo"].lower().replace("anger", "angry")
            speaker = f"{show}/{dialogue['SpeakerInfo'][role]['Name']}"
            yield Item(root / "modality_speech" / f"{role}_{name}.wav", label, speaker, part)
