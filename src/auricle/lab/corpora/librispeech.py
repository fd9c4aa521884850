"""LibriSpeech in its official layout: subset/speaker/chapter/speaker-chapter-number.flac."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from auricle.base.tables import listed_path, read_table
from auricle.base.text_files import read_text
from auricle.errors import OptionError, warn
from auricle.lab.corpora.clips import Clip, load_clips
from auricle.lab.corpora.labelled.items import Item

_PARTS = {"dev": "valid", "test": "test"}


def items(folder: Path) -> list[Item]:
    """The clips below `folder` that have a text. The dev subsets validate, the test ones test."""
    texts, paths = _texts(folder), sorted(folder.rglob("[!.]*.flac"))
    if texts and (bare := [path for path in paths if not texts.get(path.stem)]):
        warn(f"{folder}: {len(bare)} clips have no text and are left out, such as {bare[0].name}")
    return [
        Item(
            path,
            texts[path.stem],
            _speaker(path),
            _PARTS.get(subset_of(path)[:4].strip("-"), "train"),
        )
        for path in paths
        if texts.get(path.stem)
    ]


def subset_of(path: Path) -> str:
    """The name of the subset that a clip lies in, such as test-clean."""
    return path.parent.parent.parent.name


def load_voices(folder: Path, speakers: Collection[str] | None = None) -> dict[str, list[Clip]]:
    """The clips below `folder` that have a text, by speaker: those of `speakers`, or everyone's."""
    found = [item for item in items(folder) if speakers is None or item.speaker in speakers]
    if not found:
        raise OptionError(f"{folder}: holds no LibriSpeech clips with texts")
    voices = defaultdict(list)
    for item, clip in zip(found, load_clips([item.path for item in found]), strict=True):
        if clip.speech.any():
            voices[item.speaker].append(
                replace(clip, text=item.label, session=item.path.parent.name)
            )
    return dict(voices)


def _speaker(path: Path) -> str:
    return path.stem.partition("-")[0]


def _texts(folder: Path) -> dict[str, str]:
    """Each clip's text by its stem, from the official *.trans.txt files and any manifest.tsv."""
    texts = {}
    for path in folder.rglob("[!.]*.trans.txt"):
        for line in read_text(path).splitlines():
            name, _, text = line.partition(" ")
            texts[name] = text
    if (manifest := folder / "manifest.tsv").exists():
        for row in read_table(manifest, {"path": ("path",), "text": ("text",)}).values():
            texts[listed_path(folder, row["path"]).stem] = row["text"]
    return texts
