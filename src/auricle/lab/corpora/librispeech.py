"""LibriSpeech in its official layout: subset/speaker/chapter/speaker-chapter-number.flac."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from auricle.errors import OptionError
from auricle.lab.corpora.bank import Clip, load_clips
from auricle.lab.corpora.sheets import read_sheet


def load_voices(folder: Path, speakers: Collection[str] | None = None) -> dict[str, list[Clip]]:
    """The clips below `folder` that have a text, by speaker: those of `speakers`, or everyone's."""
    texts = _texts(folder)
    paths = [
        path
        for path in sorted(folder.rglob("*.flac"))
        if texts.get(path.stem) and (speakers is None or _speaker(path) in speakers)
    ]
    if not paths:
        raise OptionError(f"{folder}: holds no LibriSpeech clips with texts")
    voices = defaultdict(list)
    for path, clip in zip(paths, load_clips(paths), strict=True):
        if clip.speech.any():
            voices[_speaker(path)].append(replace(clip, text=texts[path.stem]))
    return dict(voices)


def _speaker(path: Path) -> str:
    return path.stem.partition("-")[0]


def _texts(folder: Path) -> dict[str, str]:
    """From the official *.trans.txt files, and from a manifest.tsv (path, text) if there is one."""
    texts = {}
    for path in folder.rglob("*.trans.txt"):
        for line in path.read_text(encoding="utf-8").splitlines():
            name, _, text = line.partition(" ")
            texts[name] = text
    if (manifest := folder / "manifest.tsv").exists():
        for row in read_sheet(
            manifest, {"path": ("path",), "text": ("text",)}, quoted=False
        ).values():
            texts[Path(row["path"]).stem] = row["text"]
    return texts
