"""`auricle transcribe` and `diarize`, and `download` for their models."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from auricle.cli.console import ProgressCallback, print_message
from auricle.cli.inputs import input_sources, source_of
from auricle.cli.options import Files, Flags, Folder, Formats, Quiet, SpeakerModelFlags
from auricle.cli.scheduling import scheduled
from auricle.cli.transcript_output import chosen_formats, output_transcripts
from auricle.errors import warn
from auricle.options import (
    AUTO,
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
    quiet: Quiet = False,
) -> None:
    """Write who said what in each recording."""
    chosen = chosen_formats(format, output)
    resolve(options)  # Refuses options that exclude each other before anything is loaded.
    from auricle.pipeline.pipeline import Pipeline

    _enrol(pipeline := Pipeline(resume=True, **models), options)
    pipeline.prepare(**options)  # Before any progress bar of ours, as a download draws its own.

    def run(file: str, on_progress: ProgressCallback, job: "Job | None") -> Transcript:
        return pipeline.transcribe(source(file), on_progress=on_progress, job=job, **options)

    with (
        input_sources(read_twice="html" in chosen) as source,
        scheduled(files, run, models["threads"], quiet) as transcript_of,
    ):
        output_transcripts(
            files, output, chosen, transcript_of, audio=source, track=options["track"]
        )


def diarize(
    files: Files,
    output: Folder = None,
    *,
    options: Annotated[DiarizeOptions, Flags(metavars={"speakers": "auto|N|MIN-MAX"})],
    models: SpeakerModelFlags,
    quiet: Quiet = False,
) -> None:
    """Write who speaks when, as RTTM, without recognising the words."""
    resolve(options)
    from auricle.pipeline.pipeline import Pipeline

    _enrol(pipeline := Pipeline(**models), options)
    pipeline.prepare_speakers(**options)

    def run(file: str, on_progress: ProgressCallback, job: "Job | None") -> Transcript:
        turns = pipeline.diarize(source_of(file), on_progress=on_progress, job=job, **options)
        if not turns:
            warn(f"{file}: no speech found")
        return Transcript(turns=tuple(turns))

    with scheduled(files, run, models["threads"], quiet) as transcript_of:
        output_transcripts(files, output, ["rttm"], transcript_of)


def download(
    models: Annotated[
        list[str] | None, Argument(metavar="MODEL", help=f"[default: {AUTO}]")
    ] = None,
    *,
    runtime: Annotated[RuntimeOptions, Flags(only=("precision",))],
) -> None:
    """Fetch and convert models now, so that they work without a network."""
    from auricle.pipeline.pipeline import Pipeline

    for model in models or [AUTO]:
        Pipeline(model, **runtime).prepare()
        if model == AUTO:  # Translating needs the model that other languages need.
            Pipeline(model, **runtime).prepare(task="translate")
        print_message(f"{model} is ready for offline use")


def _enrol(pipeline: "Pipeline", options: DiarizeOptions) -> None:
    """Enrol the voices once for all files."""
    files = options["voices"] or {}
    options["voices"] = {name: pipeline.enrol(name, *files[name]) for name in files}
