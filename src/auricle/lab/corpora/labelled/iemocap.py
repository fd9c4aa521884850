"""IEMOCAP in its usual four classes. Written from descriptions; it has not met the real corpus."""

import re
from pathlib import Path

from auricle.errors import FormatError, OptionError
from auricle.lab.corpora.labelled.items import Item

_LABELS = {"ang": "angry", "hap": "happy", "exc": "happy", "neu": "neutral", "sad": "sad"}
# The letter of the last field is the speaker's. The one after the session says who wore markers.
_TURN = re.compile(r"\[[^\]]*\]\s+((Ses0([1-5])\w+)_([FM])[0-9]{3})\s+(\w+)")
FOLDS = range(1, 6)


def items(root: Path, fold: int = 5) -> list[Item]:
    """The turns below `root`. Session `fold` tests, and a speaker of the one before validates."""
    if fold not in FOLDS:
        raise OptionError(f"IEMOCAP's fold must be 1 to 5, not {fold!r}")
    validating, found = f"{FOLDS[fold - 2]}{'FM'[fold % 2]}", []
    for labels in sorted(root.glob("Session[1-5]/dialog/EmoEvaluation/[!.]*.txt")):
        for number, line in enumerate(labels.read_text("latin-1").split("\n"), 1):
            if not line.startswith("["):
                continue
            if not (turn := _TURN.match(line)):
                raise FormatError(f"{labels}: line {number}: not a turn with its label")
            name, dialog, session, sex, code = turn.groups()
            if code not in _LABELS:
                continue
            path = labels.parents[2] / "sentences" / "wav" / dialog / f"{name}.wav"
            if not path.is_file():
                raise FormatError(f"{labels}: line {number}: no such file: {path}")
            part = "valid" if session + sex == validating else "train"
            found.append(
                Item(path, _LABELS[code], session + sex, "test" if int(session) == fold else part)
            )
    return found
