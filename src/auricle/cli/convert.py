"""`auricle convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from auricle import formats
from auricle.cli.options import Folder, Formats, TrackFlag
from auricle.cli.transcript_output import TranscriptOutput, chosen_formats
from auricle.editing.edits import EditOptions, Edits
from auricle.errors import OptionError
from auricle.formats.options import FormatOptions
from auricle.transcript import Transcript


def convert(
    files: Annotated[list[str], Argument(metavar="FILE", help="Transcripts as JSON, SRT or VTT.")],
    output: Folder = None,
    format: Formats = None,
    audio: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="The recording: for the html page, eaf's link, and a bleeped copy."
        ),
    ] = None,
    *,
    options: TrackFlag,
    edits: EditOptions,
    style: FormatOptions,
) -> None:
    """Edit a saved transcript or subtitles, and write them in other formats."""
    chosen = chosen_formats(format, output)
    if audio and len(files) > 1:
        raise OptionError(f"--audio belongs to one transcript, not to {len(files)}")
    target = TranscriptOutput(output, chosen, Edits(edits), style, options["track"])

    def read(file: str) -> Transcript:
        transcript = formats.read(file)
        if audio:
            is_redacted = target.edits.redacts or transcript.redacted is not None
            if not ({"html", "eaf"} & set(chosen) or (is_redacted and output)):
                raise OptionError("--audio goes with -f html or eaf, or with --redact and -o")
            _check_recording(audio, transcript, must_match=is_redacted)
        return transcript

    target.run(files, read, lambda _: audio, converting=True, also_read=[audio] if audio else [])


def _check_recording(audio: Path, transcript: Transcript, *, must_match: bool) -> None:
    """It must open; and bleeps in another cut of the recording would miss their words."""
    from auricle.audio.recording import open_recording
    from auricle.diarization.reassignment import check_length

    if audio.exists() and not audio.is_file():  # A pipe can be read only once.
        return
    with open_recording(audio) as recording:
        if must_match and recording.stated_seconds:
            check_length(transcript, recording.stated_seconds)
