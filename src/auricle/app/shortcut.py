"""A shortcut on the desktop that starts the app without a terminal."""

import shlex
import subprocess
import sys
from pathlib import Path

from pyshortcuts import make_shortcut

_NAME = "Auricle"


def add_shortcut(library: Path) -> Path:
    """Put it on the desktop, and in the start menu where there is one. Returns the first."""
    arguments, python = ["-m", "auricle", "app", "--library", str(library)], Path(sys.executable)
    if sys.platform == "win32":
        executable, line = str(python.with_name("pythonw.exe")), subprocess.list2cmdline(arguments)
    elif sys.platform == "darwin":
        executable, line = shlex.quote(str(python)), shlex.join(arguments)
    else:
        executable, line = _desktop_word(str(python)), " ".join(map(_desktop_word, arguments))
    icon = Path(__file__).with_name("static") / "icon.svg" if sys.platform == "linux" else None
    made = make_shortcut(
        line,
        name=_NAME,
        description="Transcribe and correct recordings",
        icon=icon and str(icon),
        terminal=False,
        executable=executable,
    )
    return Path(made.desktop_dir, made.target)


def _desktop_word(word: str) -> str:
    """One argument of a desktop entry's Exec line, whose quoting is not a shell's."""
    if word.replace("-", "").isalnum():
        return word
    quoted = "".join(f"\\{x}" if x in '"`$\\' else x for x in word)
    return '"{}"'.format(quoted.replace("\\", "\\\\").replace("%", "%%"))
