"""`auricle study`: the tests that reviewers asked of each paper."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from auricle.cli.console import say
from auricle.cli.lab import TorchThreads, needing_lab
from auricle.errors import OptionError

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Test a paper's claim on the paired protocol."
)


@app.command()
def positions(
    output: Annotated[
        Path,
        Option("-o", "--output", metavar="DIR", help="For the results. A study in it goes on."),
    ],
    data: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Holds librispeech, librispeech-test-clean and noise. Without it, nothing is "
            "trained, and the runs in the output folder are reported.",
        ),
    ] = None,
    preset: Annotated[str, Option(metavar="small|paper", help="The size of the study.")] = "small",
    device: Annotated[str, Option(metavar="cpu|cuda|mps", help="Where to train.")] = "cpu",
    threads: TorchThreads = None,
) -> None:
    """Position encodings on long audio (LearnLin)."""
    with needing_lab():
        from auricle.lab.studies.positions import plan, report, study

    if preset not in plan.PRESETS:
        raise OptionError(f"preset must be {' or '.join(plan.PRESETS)}, not {preset!r}")
    chosen = plan.PRESETS[preset]
    results = study.open_results(chosen, output)
    if data:
        study.run(chosen, results, data, device=device, threads=threads, report=say)
    print(report.write(chosen, results, output))
