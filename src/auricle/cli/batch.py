"""`auricle batch`."""

import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option
from typer.core import TyperCommand

from auricle.cli.console import print_message, progress_bar
from auricle.cli.options import Flags, Formats, Quiet, RecogniserFlags
from auricle.cli.transcript_output import chosen_formats
from auricle.errors import OptionError
from auricle.options import AUTO, TranscribeOptions, resolve


class BatchCommand(TyperCommand):
    """A command whose `--ray` may stand without an address, which Typer does not allow."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Give a bare `--ray` the address "local"."""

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
    format: Formats = None,
    *,
    options: Annotated[TranscribeOptions, Flags(without=("voices", "track"))],
    models: RecogniserFlags,
    ray: Annotated[
        str | None,
        Option(metavar="[ADDRESS]", help="Run on Ray: on this machine, or at auto or HOST:PORT."),
    ] = None,
    workers: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="Ray's workers. Each has 1 thread, or --threads.  [default: all it can get]",
        ),
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Transcribe a folder or a manifest. What is done is skipped, and a failure stops nothing."""
    if workers and not ray:
        raise OptionError("--workers needs --ray")
    resolve(options)
    chosen = tuple(chosen_formats(format, output))
    from auricle.asr.registry import short_names
    from auricle.batch import items, job, worker
    from auricle.batch.config import BatchConfig

    # Ray's workers and later runs may start in another folder.
    if options["voice_store"]:
        options["voice_store"] = Path(options["voice_store"]).absolute()
    if models["model"] not in (AUTO, *short_names()) and Path(models["model"]).is_dir():
        models["model"] = str(Path(models["model"]).absolute())
    config = BatchConfig(output, chosen, models, options)
    found = items.find_items(source, output)
    # Ray prints its own messages to standard output.
    with progress_bar(source.name, shown=not quiet) as on_progress, redirect_stdout(sys.stderr):

        def show(outcome: worker.Outcome, count: int, total: int) -> None:
            for message in outcome.warnings:
                print_message(f"warning: {message}")
            if outcome.error:
                print_message(f"error: {outcome.error}")
            on_progress(count, total)

        summary = job.run(found, config, ray=ray, workers=workers, on_outcome=show)
    print(f"{summary.done} done, {summary.skipped} skipped, {summary.failed} failed")
    if summary.failed:
        print_message(f"the failures are listed in {summary.failures_file}")
        raise Exit(1)
