"""A recipe's list of files, and finding those files in a corpus as it was downloaded."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from auricle.audio.folders import AUDIO_SUFFIXES, is_recording
from auricle.base.tables import read_table
from auricle.errors import FormatError, OptionError


@dataclass(frozen=True)
class Entry:
    """A row of a list: one recording of a corpus."""

    corpus: str
    """The corpus's folder under the data root."""
    id: str
    """The file's name without its suffix, after as many of its folders as tell it apart."""
    speaker: str = ""

    @property
    def voice(self) -> str:
        """The speaker as corpus/id, since ids repeat across corpora."""
        return f"{self.corpus}/{self.speaker}"


def read_list(path: Path) -> list[Entry]:
    """Read a table, gzipped or not, with the columns corpus, id and speaker."""
    rows = read_table(path, {"corpus": ("corpus",), "id": ("id",)}, {"speaker": ("speaker",)})
    for number, row in rows.items():
        if not row["id"]:
            raise FormatError(f"{path}: row {number}: has no id")
    return [Entry(**row) for row in rows.values()]


def locate(entries: Iterable[Entry], root: Path) -> list[Path]:
    """Find each entry anywhere below root/corpus, so that official layouts need no rearranging."""
    indexes: dict[str, dict[str, list[Path]]] = {}
    paths, missing = [], []
    for entry in entries:
        if entry.corpus not in indexes:
            indexes[entry.corpus] = _index(root / entry.corpus)
        *folders, stem = entry.id.replace("\\", "/").split("/")
        named = (x for x in indexes[entry.corpus].get(stem, []) if _is_within(x, folders))
        if found := next((path for path in named if is_recording(path, AUDIO_SUFFIXES)), None):
            paths.append(found)
        else:
            missing.append(entry)
    if missing:
        first = f"{missing[0].id} in {root / missing[0].corpus}"
        raise OptionError(f"{len(missing)} listed files are missing; the first is {first}")
    return paths


def _is_within(path: Path, folders: list[str]) -> bool:
    return set(folders) <= set(path.parent.parts)


def _index(folder: Path) -> dict[str, list[Path]]:
    """The files by their stems. Audio comes before others, such as a video of the same take."""
    index = defaultdict(list)
    for path in sorted(
        folder.rglob("*"), key=lambda x: (x.suffix.lower() not in AUDIO_SUFFIXES, x)
    ):
        index[path.stem.removesuffix("_mic1")].append(path)  # VCTK 0.92 names its microphones.
    return index
