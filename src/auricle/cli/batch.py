"""`auricle batch`."""

import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Exit, Option
from typer.core import TyperCommand

from auricle.cli import options
from auricle.cli.console import progress_bar, say
from auricle.cli.outputs import chosen_formats
from auricle.errors import OptionError
from auricle.options import DEFAULT_MODEL, Keywords, Options, Precision, Task


class Command(TyperCommand):
    """Lets `--ray` stand without an address, which Typer cannot."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        def is_bare(at: int) -> bool:
            return not re.fullmatch(r"auto|local|(ray://)?\S+:\d+", "".join(args[at + 1 : at + 2]))

        filled = ["--ray=local" if x == "--ray" and is_bare(at) else x for at, x in enumerate(args)]
        return super().parse_args(ctx, filled)


def batch(
    source: Annotated[
        Path,
        Argument(metavar="DIR|MANIFEST", help="A folder, or a list, CSV or JSON lines of paths."),
    ],
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="The job's folder. A job in it goes on.")
    ],
    format: options.Formats = None,
    model: options.Model = DEFAULT_MODEL,
    language: options.Language = None,
    speakers: options.Speakers = "auto",
    voice_store: options.StoreFolder = None,
    channels_as_speakers: options.ChannelsAsSpeakers = False,
    denoise: options.Denoise = False,
    emotion: options.Emotion = False,
    task: options.TaskName = None,
    prompt: options.Prompt = None,
    beam_size: options.BeamSize = 1,
    precision: options.PrecisionName = "int8",
    ray: Annotated[
        str | None,
        Option(metavar="[ADDRESS]", help="Run on Ray: on this machine, or at auto or HOST:PORT."),
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, help="Ray's workers.  [default: as many as fit]")
    ] = None,
    threads: Annotated[
        int | None,
        Option(
            metavar="N", help="CPU threads.  [default: all, up to 8; on Ray, 1 for each worker]"
        ),
    ] = None,
    quiet: options.Quiet = False,
) -> None:
    """Transcribe a folder or a manifest. What is done is skipped, and a failure stops nothing."""
    if workers and not ray:
        raise OptionError("--workers needs --ray")
    keywords = Keywords(
        language=language,
        task=cast(Task | None, task),
        prompt=prompt,
        beam_size=beam_size,
        speakers=speakers,
        voice_store=voice_store and voice_store.absolute(),
        channels_as_speakers=channels_as_speakers,
        denoise=denoise,
        emotion=emotion,
    )
    keywords["language"] = Options(**keywords).language
    chosen = tuple(chosen_formats(format, output))
    from auricle.batch import items, job, work, worker
    from auricle.models.checkpoints import SHORT_NAMES

    model = (
        str(Path(model).absolute()) if model not in SHORT_NAMES and Path(model).is_dir() else model
    )
    each = work.Work(output, chosen, model, cast(Precision, precision), keywords, threads)
    found = items.find_items(source, output)
    # Ray prints its news to standard output.
    with progress_bar(source.name, shown=not quiet) as move, redirect_stdout(sys.stderr):

        def show(outcome: worker.Outcome, count: int, total: int) -> None:
            for message in outcome.warnings:
                say(f"warning: {message}")
            if outcome.error:
                say(f"error: {outcome.error}")
            move(count, total)

        summary = job.run(found, each, ray=ray, workers=workers, on_outcome=show)
    print(f"{summary.done} done, {summary.skipped} skipped, {summary.failed} failed")
    if summary.failed:
        say(f"the failures are listed in {summary.failures_file}")
        raise Exit(1)
