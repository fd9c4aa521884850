"""DAIC-WOZ: each turn of a participant, with the label of the whole interview.

Written from descriptions; it has not met the real corpus. Its faults are as Bailey's
daic_woz_process lists them.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from auricle.base.tables import plain_number, read_table
from auricle.errors import FormatError
from auricle.lab.corpora.labelled.items import Item

_LISTS = {
    "train": "train_split_Depression_AVEC2017.csv",
    "valid": "dev_split_Depression_AVEC2017.csv",
    "test": "full_test_split.csv",
}
# The label is taken from the score, as the binary column is wrong for 409.
_PEOPLE = {"id": ("participant_id",), "score": ("phq8_score", "phq_score")}
_DEPRESSED_SCORE = 10
_TURNS = {name: (name,) for name in ("start_time", "stop_time", "speaker", "value")}
_AUDIO_LATER_BY = {318: 34.32, 321: 3.84, 341: 6.19, 362: 16.86}
_INTERRUPTED = {373: (395, 428), 444: (286, 387)}
_ONLY_MARKERS = re.compile(r"(\s|<[^<>]*>|\[[^\[\]]*\])*")


def items(root: Path) -> list[Item]:
    """The participants' turns in AVEC 2017's split, as spans of their interviews."""
    found = []
    for part, name in _LISTS.items():
        for number, row in read_table(root / name, _PEOPLE).items():
            try:
                person, score = (int(plain_number(row[name])) for name in _PEOPLE)
            except ValueError as error:
                raise FormatError(f"{root / name}: row {number}: {error}") from error
            label = "depressed" if score >= _DEPRESSED_SCORE else "not depressed"
            if not (audio := root / f"{person}_P" / f"{person}_AUDIO.wav").is_file():
                raise FormatError(f"{root / name}: row {number}: no such file: {audio}")
            spans = _spans(audio.with_name(f"{person}_TRANSCRIPT.csv"), person)
            found += [Item(audio, label, str(person), part, span) for span in spans]
    return found


def _spans(transcript: Path, person: int) -> Iterator[tuple[float, float]]:
    shift, (away, back) = _AUDIO_LATER_BY.get(person, 0), _INTERRUPTED.get(person, (0, 0))
    for number, row in read_table(transcript, _TURNS, quoted=False).items():
        if row["speaker"].lower() == "participant" and not _ONLY_MARKERS.fullmatch(row["value"]):
            try:
                start, end = (
                    float(plain_number(row[name])) + shift for name in ("start_time", "stop_time")
                )
            except ValueError as error:
                raise FormatError(f"{transcript}: row {number}: {error}") from error
            if start < end and (end <= away or start >= back):
                yield start, end
