"""The voice store: a folder with a file for each person whom later recordings should name."""

import hashlib
import os
import stat
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.base.files import PRIVATE_FILE, PRIVATE_FOLDER, atomic_file
from auricle.errors import FormatError, OptionError
from auricle.options import MAX_VOICES, checked_name

FORMAT_VERSION = 1
_SUFFIX = ".voice"
_MAX_BYTES, _LARGEST = 16 * 2**20, 1e4


@dataclass(frozen=True, eq=False)
class Voice:
    """A person's voice. `Pipeline.enrol` makes one."""

    name: str
    model: str
    """Which network made `vector`."""
    vector: Floats
    speech: np.typing.NDArray[np.int16]
    """What it was made from, at 16 kHz, so that any other model can make its own vector."""

    @property
    def seconds(self) -> float:
        """The length of `speech`."""
        return len(self.speech) / SAMPLE_RATE


class VoiceStore:
    """A folder of voices, private to the user. The first `add` makes it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        if self.folder.is_file():
            raise OptionError(f"{folder}: a voice store is a folder, and this is a file")

    def voices(self) -> list[Voice]:
        """All stored voices, in the order of their names."""
        if not self.folder.is_dir():
            raise OptionError(f"{self.folder}: no such voice store; `auricle voices add` makes one")
        if len(paths := self._paths()) > MAX_VOICES:
            raise OptionError(f"{self.folder}: holds more than the limit of {MAX_VOICES} voices")
        return sorted(map(_read, paths), key=lambda voice: voice.name)

    def add(self, voice: Voice, *, replace: bool = False) -> None:
        """Store a voice. One of the same name is an error, unless it is to be replaced."""
        path = self._path(voice.name)
        if path.exists() and not replace:
            raise OptionError(f"{self.folder}: already holds {voice.name}; --replace replaces it")
        if not path.exists() and len(self._paths()) >= MAX_VOICES:
            raise OptionError(f"{self.folder}: is at the limit of {MAX_VOICES} voices")
        notes = {"format_version": str(FORMAT_VERSION), "name": voice.name, "model": voice.model}
        self._make_private(path)
        with atomic_file(path, mode=PRIVATE_FILE) as file:
            file.write(save({"vector": voice.vector, "speech": voice.speech}, notes))

    def remove(self, name: str) -> None:
        """Delete the voice, its speech included."""
        try:
            self._path(name).unlink()
        except FileNotFoundError:
            raise OptionError(f"{self.folder}: holds no voice named {name}") from None

    def _make_private(self, voice: Path) -> None:
        """Close the folder and the voice's old file if all users can read them.

        What was shared with a group alone stays so, and so does a folder with other files in it.
        """
        self.folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        modes = {voice: PRIVATE_FILE}
        if all(path.suffix == _SUFFIX for path in self.folder.iterdir()):
            modes[self.folder] = PRIVATE_FOLDER
        for path, mode in modes.items():
            with suppress(OSError):  # It may be absent, or another user's.
                if path.stat().st_mode & (stat.S_IROTH | stat.S_ISVTX) == stat.S_IROTH:
                    path.chmod(mode)

    def _paths(self) -> list[Path]:
        return [path for path in self.folder.glob(f"*{_SUFFIX}") if not path.name.startswith(".")]

    def _path(self, name: str) -> Path:
        """A hash, as a name may hold what a file's name cannot."""
        plain = unicodedata.normalize("NFC", checked_name(name)).encode()
        return self.folder / f"{hashlib.sha256(plain).hexdigest()[:16]}{_SUFFIX}"


def _read(path: Path) -> Voice:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError("it is too large")
        with safe_open(path, "numpy") as file:
            notes = file.metadata()
            if (version := int(notes["format_version"])) <= FORMAT_VERSION:
                vector, speech = file.get_tensor("vector"), file.get_tensor("speech")
                layout = (speech.dtype, speech.ndim, vector.dtype.kind, vector.ndim)
                if layout != (np.int16, 1, "f", 1) or not (np.abs(vector) < _LARGEST).all():
                    raise ValueError("its speech or its vector is damaged")
                return Voice(
                    checked_name(notes["name"]), notes["model"], vector.astype(np.float32), speech
                )
    # A type that NumPy lacks gives an AttributeError.
    except (OSError, SafetensorError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise FormatError(f"{path}: not a stored voice: {error}") from error
    raise FormatError(f"{path}: format version {version} needs a newer Auricle")
