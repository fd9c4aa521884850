"""The Berlin database of emotional speech: wav/03a01Fa.wav is speaker, text, emotion and take."""

import re
from pathlib import Path

from auricle.lab.corpora.folders import audio_files
from auricle.lab.corpora.labelled.items import Item

# The initials are German: Wut, Langeweile, Ekel, Angst, Freude, Trauer.
_LABELS = {
    "W": "angry",
    "L": "bored",
    "E": "disgust",
    "A": "fear",
    "F": "happy",
    "T": "sad",
    "N": "neutral",
}
_NAME = re.compile(rf"([0-9]{{2}})[ab][0-9]{{2}}([{''.join(_LABELS)}])[a-z]\.wav")


def items(root: Path) -> list[Item]:
    """The clips below `root`, in no part, as the corpus has no split."""
    return [
        Item(path, _LABELS[name[2]], name[1])
        for path in audio_files(root)
        if (name := _NAME.fullmatch(path.name))
    ]
