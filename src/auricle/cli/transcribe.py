"""`auricle transcribe`, `align` and `diarize`, and `download` for their models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from auricle import formats
from auricle.cli.console import ProgressCallback, print_message, progress_bar
from auricle.cli.inputs import input_sources
from auricle.cli.options import Files, Flags, Folder, Formats, Quiet, SpeakerModelFlags
from auricle.cli.scheduling import scheduled
from auricle.cli.transcript_output import TranscriptOutput, chosen_formats
from auricle.editing.edits import EditOptions, Edits
from auricle.errors import OptionError, warn
from auricle.formats.options import FormatOptions
from auricle.options import (
    AUTO,
    AlignOptions,
    DiarizeOptions,
    ModelOptions,
    RuntimeOptions,
    TranscribeOptions,
    resolve,
)
from auricle.transcript import Transcript

if TYPE_CHECKING:
    from auricle.pipeline.pipeline import Pipeline
    from auricle.runtime.workers import Job


def transcribe(
    files: Files,
    output: Folder = None,
    format: Formats = None,
    *,
    options: TranscribeOptions,
    models: ModelOptions,
    edits: EditOptions,
    style: FormatOptions,
    quiet: Quiet = False,
) -> None:
    """Write who said what in each recording."""
    target = TranscriptOutput(
        output, chosen_formats(format, output), Edits(edits), style, options["track"]
    )
    resolve(options)  # Refuses options that exclude each other before anything is loaded.
    from auricle.pipeline.pipeline import Pipeline

    _enrol(pipeline := Pipeline(resume=True, **models), options)
    pipeline.prepare(**options)  # Before any progress bar of ours, as a download draws its own.

    def run(file: str, on_progress: ProgressCallback, job: "Job | None") -> Transcript:
        return pipeline.transcribe(source(file), on_progress=on_progress, job=job, **options)

    with (
        input_sources(read_twice=target.reads_audio) as source,
        scheduled(files, run, models["threads"], quiet) as transcript_of,
    ):
        target.run(files, transcript_of, source)


def align(
    audio: Annotated[str, Argument(metavar="AUDIO", help="The recording; - is standard input.")],
    text: Annotated[
        Path,
        Argument(
            metavar="TEXT", help="A script as text or .docx, or a transcript as JSON, SRT or VTT."
        ),
    ],
    output: Folder = None,
    format: Formats = None,
    *,
    options: Annotated[AlignOptions, Flags(without=("prompt",))],
    models: Annotated[ModelOptions, Flags(only=("model", "precision", "provider", "threads"))],
    edits: EditOptions,
    style: FormatOptions,
    quiet: Quiet = False,
) -> None:
    """Time a script or a corrected transcript. Its words stay exactly as they are."""
    from auricle.formats import script_reader

    target = TranscriptOutput(
        output, chosen_formats(format, output), Edits(edits), style, options["track"]
    )
    resolve(options)
    script = script_reader.read(text)
    from auricle.pipeline.pipeline import Pipeline

    (pipeline := Pipeline(resume=True, **models)).prepare(speakers="off", **options)

    def run(file: str) -> Transcript:
        with progress_bar(Path(file).name, shown=not quiet) as on_progress:
            return pipeline.align(source(file), script, on_progress=on_progress, **options)

    with input_sources(read_twice=target.reads_audio or script.redacted is not None) as source:
        target.run([audio], run, source, also_read=[text])


def diarize(
    files: Files,
    output: Folder = None,
    format: Annotated[
        list[str] | None,
        Option(
            "-f",
            "--format",
            metavar="LIST",
            help="rttm or json; with --transcript, as for transcribe.  [default: rttm]",
        ),
    ] = None,
    transcript: Annotated[
        Path | None,
        Option(metavar="FILE", help="Give its words new speakers. The file itself is not changed."),
    ] = None,
    *,
    options: Annotated[DiarizeOptions, Flags(metavars={"speakers": "auto|N|MIN-MAX"})],
    models: SpeakerModelFlags,
    quiet: Quiet = False,
) -> None:
    """Write who speaks when, without recognising the words."""
    chosen = chosen_formats(format or (None if transcript else ["rttm"]), output)
    if not transcript and (wordy := [name for name in chosen if name not in ("rttm", "json")]):
        raise OptionError(f"{wordy[0]} needs words; give --transcript, or use transcribe")
    if transcript and len(files) > 1:
        raise OptionError(f"a transcript belongs to one recording, not to {len(files)}")
    resolve(options)
    earlier = formats.read(transcript) if transcript else Transcript()
    target = TranscriptOutput(output, chosen, track=options["track"])
    from auricle.pipeline.pipeline import Pipeline

    _enrol(pipeline := Pipeline(**models), options)
    pipeline.prepare_speakers(**options)

    def run(file: str, on_progress: ProgressCallback, job: "Job | None") -> Transcript:
        found = pipeline.assign_speakers(
            source(file), earlier, on_progress=on_progress, job=job, **options
        )
        if not found.turns:
            warn(f"{file}: no speech found")
        return found

    with (
        input_sources(read_twice=target.reads_audio or earlier.redacted is not None) as source,
        scheduled(files, run, models["threads"], quiet) as transcript_of,
    ):
        target.run(files, transcript_of, source, also_read=[transcript] if transcript else [])


def download(
    models: Annotated[
        list[str] | None, Argument(metavar="MODEL", help=f"[default: {AUTO}]")
    ] = None,
    *,
    runtime: Annotated[RuntimeOptions, Flags(only=("precision", "provider", "diarizer"))],
) -> None:
    """Fetch and convert models now, so that they work without a network."""
    from auricle.pipeline.pipeline import Pipeline

    for model in models or [AUTO]:
        Pipeline(model, **runtime).prepare()
        Pipeline(model, diarizer="slow-head").prepare_speakers()  # For live audio.
        if model == AUTO:  # Translating needs the model that other languages need.
            Pipeline(model, **runtime).prepare(task="translate")
        print_message(f"{model} is ready for offline use")


def _enrol(pipeline: "Pipeline", options: DiarizeOptions) -> None:
    """Enrol the voices once for all files."""
    files = options["voices"] or {}
    options["voices"] = {name: pipeline.enrol(name, *files[name]) for name in files}
