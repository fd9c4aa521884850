"""Speech with its text: LibriSpeech, AN4 or a user's manifest. An item's label is its text."""

import re
from dataclasses import replace
from pathlib import Path

from auricle.base.text_files import read_text
from auricle.errors import FormatError, OptionError
from auricle.lab.corpora import librispeech
from auricle.lab.corpora.folders import audio_files
from auricle.lab.corpora.labelled.items import Item, Parts
from auricle.lab.corpora.labelled.own import PATH, from_table

_SET_ASIDE_EVERY = 10


def read_transcribed(source: Path) -> Parts:
    """The training, validation and test clips of a corpus's folder or of a manifest.

    Where no validation part is named, every tenth training speaker makes it.
    """
    items = [replace(item, label=" ".join(item.label.split())) for item in _items(source)]
    if not any(item.part == "valid" for item in items):
        training = [item for item in items if item.part == "train"]
        speakers = sorted({item.speaker for item in training})
        aside = {item for item in training if item.speaker in speakers[::_SET_ASIDE_EVERY]}
        aside = aside if len(speakers) >= _SET_ASIDE_EVERY else set(training[::_SET_ASIDE_EVERY])
        items = [replace(item, part="valid") if item in aside else item for item in items]
    parts = Parts(*([item for item in items if item.part == part] for part in Parts._fields))
    if not (parts.train and parts.valid):
        raise OptionError(f"{source}: needs at least two clips with texts to train and validate on")
    return parts


def _items(source: Path) -> list[Item]:
    if (source / "etc" / "an4_train.transcription").is_file():
        return _an4(source)
    if source.is_dir() and any(source.rglob("*.trans.txt")):
        return librispeech.items(source)
    table = source / "manifest.tsv" if source.is_dir() else source
    if not table.is_file():
        raise OptionError(f"{source}: not a manifest, nor a folder with LibriSpeech or AN4")
    columns = {"path": PATH, "label": ("text", "transcript", "sentence")}
    return [replace(item, part=item.part or "train") for item in from_table(table, columns)]


def _an4(folder: Path) -> list[Item]:
    paths, found = {path.stem: path for path in audio_files(folder / "wav")}, []
    for part in ("train", "test"):
        file = folder / "etc" / f"an4_{part}.transcription"
        for text, name in re.findall(r"(.*)\((\S+)\)", read_text(file)):
            if name not in paths:
                raise FormatError(f"{file}: no recording is named {name}")
            found.append(Item(paths[name], re.sub("</?s>", "", text), name.split("-")[1], part))
    return found
