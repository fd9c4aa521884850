"""`auricle transcribe` and `diarize`, and `download` for their models."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from auricle.cli.console import Move, print_message
from auricle.cli.options import Files, Folder, Formats, Only, Quiet, SpeakerModels
from auricle.cli.outputs import chosen_formats, deliver, source_of, sources
from auricle.cli.scheduling import scheduled
from auricle.errors import warn
from auricle.options import (
    DEFAULT_MODEL,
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

    _prepare(pipeline := Pipeline(resume=True, **models), options)

    def run(file: str, move: Move, job: "Job | None") -> Transcript:
        return pipeline.transcribe(source(file), on_progress=move, job=job, **options)

    with (
        sources(twice="html" in chosen) as source,
        scheduled(files, run, models["threads"], quiet) as work,
    ):
        deliver(files, output, chosen, work, audio=source, track=options["track"])


def diarize(
    files: Files,
    output: Folder = None,
    *,
    options: DiarizeOptions,
    models: SpeakerModels,
    quiet: Quiet = False,
) -> None:
    """Write who speaks when, as RTTM, without recognising the words."""
    resolve(options)
    from auricle.pipeline.pipeline import Pipeline

    _prepare(pipeline := Pipeline(**models), options)

    def run(file: str, move: Move, job: "Job | None") -> Transcript:
        turns = pipeline.diarize(source_of(file), on_progress=move, job=job, **options)
        if not turns:
            warn(f"{file}: no speech found")
        return Transcript(turns=tuple(turns))

    with scheduled(files, run, models["threads"], quiet) as work:
        deliver(files, output, ["rttm"], work)


def download(
    models: Annotated[
        list[str] | None, Argument(metavar="MODEL", help=f"[default: {DEFAULT_MODEL}]")
    ] = None,
    *,
    runtime: Annotated[RuntimeOptions, Only("precision")],
) -> None:
    """Fetch and convert models now, so that they work without a network."""
    from auricle.pipeline.pipeline import Pipeline

    for model in models or [DEFAULT_MODEL]:
        Pipeline(model, **runtime).prepare()
        print_message(f"{model} is ready for offline use")


def _prepare(pipeline: "Pipeline", options: DiarizeOptions) -> None:
    """Before any bar of ours, as a download draws its own. Voices are enrolled once for all."""
    files = options["voices"] or {}
    options["voices"] = {name: pipeline.enrol(name, *files[name]) for name in files}
    pipeline.prepare(**options)
