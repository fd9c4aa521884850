"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from auricle.errors import OptionError
from auricle.formats import FORMATS

STDIN = "-"

Files = Annotated[
    list[str], Argument(metavar="FILE", help="Audio or video files; - is standard input.")
]
Folder = Annotated[
    Path | None,
    Option(
        "-o",
        "--output",
        metavar="DIR",
        callback=lambda folder: None if str(folder) == "-" else folder,
        help="Write DIR/<stem>.<format> instead of printing. - prints.",
    ),
]
Formats = Annotated[
    list[str] | None,
    Option(
        "-f",
        "--format",
        metavar="LIST",
        help=f"{', '.join(FORMATS)} or all, with commas between.  "
        "[default: txt; with -o, all but html]",
    ),
]
Threads = Annotated[int | None, Option(metavar="N", help="CPU threads.  [default: all, up to 8]")]
TrackNumber = Annotated[
    int | None, Option(metavar="N", help="The audio track, from 1.  [default: the file's own]")
]
SpeakerNetwork = Annotated[
    Path | None, Option(metavar="DIR", help="A speaker network that `auricle train` made.")
]
SpeakerModel = Annotated[
    Path | None,
    Option(
        metavar="FILE|DIR",
        help="An ONNX speaker embedder in WeSpeaker's convention, or a timbre network of your own.",
    ),
]
NamedVoices = Annotated[
    list[str] | None,
    Option("--voice", metavar="NAME=FILE", help="Name whoever speaks in FILE. May be repeated."),
]
StoreFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Name the people that `auricle voices add` stored.")
]
ChannelsAsSpeakers = Annotated[
    bool, Option("--channels-as-speakers", help="Each channel is one person, as in a call.")
]
PrecisionName = Annotated[str, Option(metavar="int8|float32", help="The arithmetic of the model.")]
Quiet = Annotated[bool, Option("-q", "--quiet", help="Show no progress bar.")]
Model = Annotated[
    str,
    Option(metavar="NAME", help="A Whisper size (tiny, base, small, ...), hub id or folder."),
]
Language = Annotated[
    str | None, Option(metavar="CODE", help="Such as en, en-US or English.  [default: detect]")
]
Speakers = Annotated[str, Option(metavar="auto|off|N|MIN-MAX", help="How many people speak.")]
Denoise = Annotated[
    bool,
    Option("--denoise", help="Take out part of the noise first. It helps a little at most."),
]
Emotion = Annotated[
    bool,
    Option("--emotion", help="Mark how each segment sounds; see `auricle emotion --help`."),
]
TaskName = Annotated[
    str | None, Option(metavar="transcribe|translate", help="translate writes English.")
]
Prompt = Annotated[
    str | None, Option(metavar="TEXT", help="Names and jargon, spelled as you want them.")
]
BeamSize = Annotated[int, Option(metavar="N", help="1 is greedy search.")]


def voice_files(pairs: list[str] | None) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for pair in pairs or ():
        name, _, file = pair.partition("=")
        if not (name and file):
            raise OptionError(f"--voice takes NAME=FILE, not {pair!r}")
        files.setdefault(name.strip(), []).append(file)
    return files
