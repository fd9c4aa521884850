"""From a model to a smaller folder, and a report of what that cost."""

import os
import statistics
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from auricle.compress import samples
from auricle.compress.calibrating import calibrate
from auricle.compress.choosing import check_reach, try_methods
from auricle.compress.measuring import PROMPT_TOKENS, Judge, query_seconds
from auricle.compress.methods import AUTO, Method
from auricle.compress.plans import Original
from auricle.compress.report import Change, Report
from auricle.compress.shapes import Shape
from auricle.compress.storing import check_replaceable, publish
from auricle.compress.subject import Subject
from auricle.compress.threads import set_torch_threads
from auricle.compress.writing import Sample
from auricle.errors import OptionError, warn
from auricle.models.checkpoints import COMPRESSED_WEIGHTS, Checkpoint
from auricle.models.tables.folder import Tables

BASES = ("calibrated", "none")
_NEW_TOKENS, _TIMINGS = 16, 3


@torch.no_grad()
def compress_model(
    model: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    ratio: float | None = None,
    method: str = AUTO,
    basis: str | None = None,
    error: float | None = None,
    shape: Shape | None = None,
    ranks: Shape | None = None,
    input_only: bool = False,
    calibration: Sequence[str | os.PathLike[str]] = (),
    calibration_tokens: int = samples.DEFAULT_TOKENS,
    threads: int | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Report:
    """Write `model` with smaller tables to the folder `output`. See `auricle compress --help`."""
    chosen, folder = Method(method, ratio, error, shape, ranks), Path(output)
    # float16 gains nothing from a basis, and would no longer halve the table.
    basis = basis or ("none" if method == "float16" else "calibrated")
    if basis not in BASES:
        raise OptionError(f"basis must be {' or '.join(BASES)}, not {basis!r}")
    check_replaceable(folder)
    set_torch_threads(threads)
    progress(f"opening {model}")
    subject = Subject.open(model)
    source = Path(subject.model.name_or_path)
    if source.is_dir() and folder.resolve().is_relative_to(source.resolve()):
        raise OptionError(f"{folder}: inside the model's own folder; choose another")
    matrices = subject.matrices(input_only=input_only)
    check_reach(chosen, *next(iter(matrices.values())).shape, calibrated=basis != "none")

    progress("reading and writing text to calibrate on and to check with")
    files = [calibration] if isinstance(calibration, str | os.PathLike) else calibration
    texts = samples.gather(subject, files, calibration_tokens, calibrating=basis != "none")
    costs = calibrate(subject, texts.calibration) if texts.calibration else {}
    originals = {role: Original(matrix, costs.get(role)) for role, matrix in matrices.items()}
    progress("compressing and measuring")
    judge = Judge(subject, texts.check)
    best, *rivals = try_methods(subject, originals, chosen, judge)
    seconds = _latency(
        subject, best.tables, max(texts.check, key=lambda sample: sample.ids.numel())
    )
    dense, tables = _bytes(subject), sum(table.nbytes for table in best.tables.values())
    names = _tables_in_words(subject, best.tables)
    with subject.using(best.tables):
        smaller = _bytes(subject) + tables
        notes = {"source": Path(model).name, "method": best.method, "basis": basis}
        publish(subject.model, subject.tokenizer, folder, notes | asdict(best.quality))

    on_disk = None
    if source.is_dir():
        before = sum(file.stat().st_size for file in Checkpoint(source).weight_files)
        on_disk = (before, (folder / COMPRESSED_WEIGHTS).stat().st_size)
    writes = subject.kind in ("causal", "speech")
    report = Report(
        model=str(model),
        method=best.method,
        basis=basis,
        tables=names,
        table_bytes=(sum(matrix.nbytes for matrix in matrices.values()), tables),
        model_bytes=(dense, smaller),
        file_bytes=on_disk,
        checked_on=texts.origin,
        before=judge.before,
        after=best.quality,
        collapsed=best.quality.collapsed(subject.kind),
        query=f"up to {PROMPT_TOKENS} tokens in" + (f" and {_NEW_TOKENS} out" if writes else ""),
        query_seconds=seconds,
        rivals={rival.method: rival.quality.divergence for rival in rivals},
    )
    _warn(report)
    return report


def _latency(subject: Subject, tables: Tables, sample: Sample) -> Change:
    before, after = [], []
    for _ in range(_TIMINGS):
        before.append(query_seconds(subject, sample, _NEW_TOKENS))
        with subject.using(tables):
            after.append(query_seconds(subject, sample, _NEW_TOKENS))
    return statistics.median(before), statistics.median(after)


def _bytes(subject: Subject) -> int:
    return sum(parameter.nbytes for parameter in subject.model.parameters())


def _tables_in_words(subject: Subject, tables: Tables) -> str:
    if "tied" in tables:
        return "the token table and the output layer tied to it"
    if "output" in tables:
        return "the token table and the separate output layer"
    dense = subject.model.get_output_embeddings() is not None
    return "the token table" + (" alone; the output layer stays dense" if dense else "")


def _warn(report: Report) -> None:
    if report.collapsed:
        advice = (
            "a lower ratio" if report.method == "mixed" else "a lower ratio or the default method"
        )
        warn(
            "QUALITY COLLAPSED: this model's answers are far from the original's "
            f"(divergence {report.after.divergence:.2g}). It was written, but do not rely on it; "
            f"try {advice}{' with the calibrated basis' if report.basis == 'none' else ''}"
        )
    if report.model_bytes[1] >= report.model_bytes[0]:
        warn("the model is no smaller than before")
    elif report.file_bytes and report.file_bytes[1] >= report.file_bytes[0]:
        warn(
            "the file is no smaller than the source's, which has 16-bit weights; try a higher ratio"
        )
