"""`auricle study`: the tests that reviewers asked of each paper."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from typer import Argument, Option

from auricle.cli.console import print_message
from auricle.cli.lab import TorchThreads, needing_lab
from auricle.errors import OptionError

T = TypeVar("T")

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Test a paper's claim on the paired protocol."
)

Output = Annotated[
    Path, Option("-o", "--output", metavar="DIR", help="For the results. A study in it goes on.")
]
PresetName = Annotated[str, Option(metavar="small|paper", help="The size of the study.")]
Device = Annotated[str, Option(metavar="cpu|cuda|mps", help="Where to train.")]
_WITHOUT = "Without it, nothing is trained, and the runs in the output folder are reported."


@app.command()
def positions(
    output: Output,
    data: Annotated[
        Path | None,
        Option(
            metavar="DIR", help=f"Holds librispeech, librispeech-test-clean and noise. {_WITHOUT}"
        ),
    ] = None,
    preset: Annotated[
        str, Option(metavar="small|strong|pilot|paper", help="The size of the study.")
    ] = "small",
    device: Device = "cpu",
    threads: TorchThreads = None,
) -> None:
    """Position encodings on long audio (LearnLin)."""
    _run_study("positions", preset, output, [data], device, threads)


@app.command()
def hrf(
    output: Output,
    data: Annotated[
        Path | None,
        Option(
            metavar="DIR|CSV",
            help=f"The corpus, or a folder that holds it under its name. {_WITHOUT}",
        ),
    ] = None,
    corpus: Annotated[
        str,
        Option(
            metavar="NAME", help="crema-d, emodb, iemocap, m3ed, daic-woz, or own for your clips."
        ),
    ] = "crema-d",
    fold: Annotated[
        int | None, Option(metavar="1..5", help="The session that IEMOCAP tests on.  [default: 5]")
    ] = None,
    preset: PresetName = "small",
    device: Device = "cpu",
    threads: TorchThreads = None,
) -> None:
    """Training tiny models wide, and folding them back (HRF)."""
    _run_study("hrf", preset, output, [data], device, threads, corpus=corpus, fold=fold)


@app.command()
def laya(
    output: Output,
    data: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help=f"Holds any of fashion-mnist, cifar-10, aclImdb and crema-d. {_WITHOUT}",
        ),
    ] = None,
    images: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="For the frozen ViT: a folder for each class.  [default: DATA/images]",
        ),
    ] = None,
    preset: PresetName = "small",
    device: Device = "cpu",
    threads: TorchThreads = None,
) -> None:
    """A head over all layers, and whether its weights explain it (LAYA)."""
    _run_study("laya", preset, output, [data, images], device, threads)


@app.command()
def disentangle(
    output: Output,
    data: Annotated[
        Path | None,
        Option(metavar="DIR", help=f"Holds noise and the preset's corpora. {_WITHOUT}"),
    ] = None,
    preset: Annotated[
        str, Option(metavar="small|whisper|pilot|paper", help="The size of the study.")
    ] = "small",
    device: Device = "cpu",
    threads: TorchThreads = None,
) -> None:
    """Whether a slow attention head carries the speaker (Disentangled-Transformer)."""
    _run_study("disentangle", preset, output, [data], device, threads)


@app.command()
def tensor_train(
    output: Output,
    models: Annotated[
        list[str] | None,
        Argument(metavar="MODEL", help="Hub ids or folders.  [default: the preset's]"),
    ] = None,
    data: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Holds WikiText-2 and the tasks. Without it, the runs in the output folder are "
            "reported.",
        ),
    ] = None,
    hellaswag: Annotated[
        Path | None, Option(metavar="FILE", help="Its validation part, as lines of JSON.")
    ] = None,
    only: Annotated[
        str | None, Option(metavar="quality|queries", help="Run one half of the study.")
    ] = None,
    power_log: Annotated[
        Path | None, Option(metavar="CSV", help="A meter's time and watts during the queries.")
    ] = None,
    preset: PresetName = "small",
    threads: TorchThreads = None,
) -> None:
    """Token tables as tensor trains, beside their rivals (TensorSLM)."""
    with needing_lab():
        from auricle.lab.studies.publishing import check_folder, publish_report
        from auricle.lab.studies.tensor_train import data as tests
        from auricle.lab.studies.tensor_train import plan, report, study

    halves = {"quality": study.score, "queries": study.time_queries}
    if only is not None and only not in halves:
        raise OptionError(f"--only takes {' or '.join(halves)}, not {only!r}")
    chosen = _preset(plan.PRESETS, preset)
    chosen = replace(chosen, models=tuple(dict.fromkeys(models))) if models else chosen
    results = study.open_results(chosen, output)
    if data:
        check_folder(results)
        read = tests.read(data, hellaswag)
        for half in [halves[only]] if only else halves.values():
            half(chosen, results, read, threads, print_message)
    print(publish_report(results, lambda folder: report.write(chosen, results, folder, power_log)))


def _run_study(
    name: str,
    preset: str,
    output: Path,
    sources: Sequence[Path | None],
    device: str,
    threads: int | None,
    **settings: object,
) -> None:
    """Do the runs that a study lacks if any of its `sources` is given, and write its report."""
    with needing_lab():
        from auricle.lab.studies.machine import Machine
        from auricle.lab.studies.publishing import check_folder, publish_report

        plan, study, report = (
            import_module(f"auricle.lab.studies.{name}.{part}")
            for part in ("plan", "study", "report")
        )
    chosen = _preset(plan.PRESETS, preset)
    results = study.open_results(chosen, output, **settings)
    if any(sources):
        check_folder(results)
        study.run(chosen, results, *sources, machine=Machine(device, threads, print_message))
    print(publish_report(results, lambda folder: report.write(chosen, results, folder)))


def _preset(presets: Mapping[str, T], name: str) -> T:
    if name not in presets:
        raise OptionError(f"preset must be {' or '.join(presets)}, not {name!r}")
    return presets[name]
