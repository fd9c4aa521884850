"""`auricle study`: the tests that reviewers asked of each paper."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from typer import Option

from auricle.cli.console import say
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
    preset: PresetName = "small",
    device: Device = "cpu",
    threads: TorchThreads = None,
) -> None:
    """Position encodings on long audio (LearnLin)."""
    with needing_lab():
        from auricle.lab.studies.positions import plan, report, study

    chosen = _preset(plan.PRESETS, preset)
    results = study.open_results(chosen, output)
    if data:
        study.run(chosen, results, data, device=device, threads=threads, report=say)
    print(report.write(chosen, results, output))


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
    with needing_lab():
        from auricle.lab.studies.hrf import plan, report, study

    chosen = _preset(plan.PRESETS, preset)
    results = study.open_results(chosen, output, corpus, fold)
    if data:
        study.run(chosen, results, data, device=device, threads=threads, report=say)
    print(report.write(chosen, results, output))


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
    with needing_lab():
        from auricle.lab.studies.laya import plan, report, study

    chosen = _preset(plan.PRESETS, preset)
    results = study.open_results(chosen, output)
    if data or images:
        folders = study.find_folders(chosen, data, images)
        study.run(chosen, results, folders, device=device, threads=threads, report=say)
    print(report.write(chosen, results, output))


@app.command()
def disentangle(
    output: Output,
    data: Annotated[
        Path | None,
        Option(metavar="DIR", help=f"Holds noise, and an4 or for paper, librispeech. {_WITHOUT}"),
    ] = None,
    preset: PresetName = "small",
    device: Device = "cpu",
    threads: TorchThreads = None,
) -> None:
    """Whether a slow attention head carries the speaker (Disentangled-Transformer)."""
    with needing_lab():
        from auricle.lab.studies.disentangle import plan, report, study

    chosen = _preset(plan.PRESETS, preset)
    results = study.open_results(chosen, output)
    if data:
        study.run(chosen, results, data, device=device, threads=threads, report=say)
    print(report.write(chosen, results, output))


def _preset(presets: Mapping[str, T], name: str) -> T:
    if name not in presets:
        raise OptionError(f"preset must be {' or '.join(presets)}, not {name!r}")
    return presets[name]
