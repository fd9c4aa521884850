"""`auricle convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from auricle.cli.options import Folder, Formats, TrackFlag
from auricle.cli.transcript_output import chosen_formats, output_transcripts
from auricle.errors import OptionError
from auricle.transcript import Transcript


def convert(
    files: Annotated[list[str], Argument(metavar="T.json", help="Saved transcripts.")],
    output: Folder = None,
    format: Formats = None,
    audio: Annotated[
        Path | None, Option(metavar="FILE", help="The recording, to be put into the html page.")
    ] = None,
    *,
    options: TrackFlag,
) -> None:
    """Rewrite a saved JSON transcript in other formats."""
    chosen = chosen_formats(format, output)
    if audio and (len(files) > 1 or "html" not in chosen):
        raise OptionError("--audio goes with one transcript, and with -f html")
    track = options["track"]
    output_transcripts(
        files, output, chosen, Transcript.load, audio=lambda _: audio, track=track, converting=True
    )
