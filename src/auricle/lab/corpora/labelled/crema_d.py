"""CREMA-D: AudioWAV/ACTOR_SENTENCE_EMOTION_LEVEL.wav, labelled as the actor was asked to speak."""

import re
from pathlib import Path

from auricle.lab.corpora.folders import audio_files
from auricle.lab.corpora.labelled.items import Item

_LABELS = {
    "ANG": "angry",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happy",
    "NEU": "neutral",
    "SAD": "sad",
}
_NAME = re.compile(rf"([0-9]{{4}})_[A-Z]{{3}}_({'|'.join(_LABELS)})_[A-Z]+\.wav")


def items(root: Path) -> list[Item]:
    """The clips below `root`. Actors that end in 0 or 5 test, and those that end in 1 validate.

    The corpus has no split of its own.
    """
    parts = {"0": "test", "5": "test", "1": "valid"}
    return [
        Item(path, _LABELS[name[2]], name[1], parts.get(name[1][-1], "train"))
        for path in audio_files(root)
        if (name := _NAME.fullmatch(path.name))
    ]
