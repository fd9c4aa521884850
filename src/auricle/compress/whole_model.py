"""Compressing a whole model into a folder, with a report of what that cost."""

import os
import statistics
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Unpack

import torch

from auricle.compress import calibration_data
from auricle.compress.calibration import calibrate
from auricle.compress.generation import Sample
from auricle.compress.methods import Method, MethodKeywords
from auricle.compress.metrics import PROMPT_TOKENS, QualityMeter, query_seconds
from auricle.compress.pretrained import Pretrained
from auricle.compress.report import Change, Report
from auricle.compress.schemes import DenseTable
from auricle.compress.selection import check_reachable, rank_methods
from auricle.compress.serialisation import check_replaceable, publish
from auricle.compress.threads import set_torch_threads
from auricle.errors import OptionError, warn
from auricle.models.checkpoints import COMPRESSED_WEIGHTS, Checkpoint
from auricle.models.tables.folder import Tables

BASES = ("calibrated", "none")
# The report's latency is the median of `_TIMINGS` queries that each generate `_NEW_TOKENS`.
_NEW_TOKENS, _TIMINGS = 16, 3


@torch.no_grad()
def compress_model(
    model: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    basis: str | None = None,
    input_only: bool = False,
    calibration: Sequence[str | os.PathLike[str]] = (),
    calibration_tokens: int = calibration_data.DEFAULT_TOKENS,
    threads: int | None = None,
    progress: Callable[[str], None] = lambda step: None,
    **keywords: Unpack[MethodKeywords],
) -> Report:
    """Write `model` with smaller token tables to the folder `output`, and report the cost.

    The keywords are the options of `auricle compress`. Among them are `method`, by default "auto",
    and `ratio`, `error`, `shape` and `ranks`, which `Method` describes. `progress` is called with
    the name of each step.
    """
    chosen, folder = Method.from_keywords(**keywords), Path(output)
    # float16 gains nothing from a basis, and would no longer halve the table.
    basis = basis or ("none" if chosen.name == "float16" else "calibrated")
    if basis not in BASES:
        raise OptionError(f"basis must be {' or '.join(BASES)}, not {basis!r}")
    check_replaceable(folder)
    set_torch_threads(threads)
    progress(f"opening {model}")
    pretrained = Pretrained.open(model)
    source = Path(pretrained.model.name_or_path)
    if source.is_dir() and folder.resolve().is_relative_to(source.resolve()):
        raise OptionError(f"{folder}: inside the model's own folder; choose another")
    matrices = pretrained.matrices(input_only=input_only)
    check_reachable(chosen, *next(iter(matrices.values())).shape, calibrated=basis != "none")

    progress("reading and writing text to calibrate on and to check with")
    files = [calibration] if isinstance(calibration, str | os.PathLike) else calibration
    texts = calibration_data.collect_samples(
        pretrained, files, calibration_tokens, calibrating=basis != "none"
    )
    calibrations = calibrate(pretrained, texts.calibration) if texts.calibration else {}
    dense_tables = {
        role: DenseTable(matrix, calibrations.get(role)) for role, matrix in matrices.items()
    }
    progress("compressing and measuring")
    meter = QualityMeter(pretrained, texts.check)
    best, *others = rank_methods(pretrained, dense_tables, chosen, meter)
    longest = max(texts.check, key=lambda sample: sample.ids.numel())
    seconds = _latency(pretrained, best.tables, longest)
    dense = _parameter_bytes(pretrained)
    tables = sum(table.nbytes for table in best.tables.values())
    names = _describe_tables(pretrained, best.tables)
    with pretrained.with_tables(best.tables):
        smaller = _parameter_bytes(pretrained) + tables
        notes = {"source": Path(model).name, "method": best.method, "basis": basis}
        publish(pretrained.model, pretrained.tokenizer, folder, notes | asdict(best.quality))

    on_disk = None
    if source.is_dir():
        before = sum(file.stat().st_size for file in Checkpoint(source).weight_files)
        on_disk = (before, (folder / COMPRESSED_WEIGHTS).stat().st_size)
    generates = pretrained.kind in ("causal", "speech")
    report = Report(
        model=str(model),
        method=best.method,
        basis=basis,
        tables=names,
        table_bytes=(sum(matrix.nbytes for matrix in matrices.values()), tables),
        model_bytes=(dense, smaller),
        file_bytes=on_disk,
        checked_on=texts.origin,
        before=meter.before,
        after=best.quality,
        collapsed=best.quality.collapsed(pretrained.kind),
        query=f"up to {PROMPT_TOKENS} tokens in" + (f" and {_NEW_TOKENS} out" if generates else ""),
        query_seconds=seconds,
        other_methods={other.method: other.quality.divergence for other in others},
    )
    _warn_if_poor(report)
    return report


def _latency(pretrained: Pretrained, tables: Tables, sample: Sample) -> Change:
    """The median seconds of a query with the dense and with the compressed tables."""
    before, after = [], []
    for _ in range(_TIMINGS):
        before.append(query_seconds(pretrained, sample, _NEW_TOKENS))
        with pretrained.with_tables(tables):
            after.append(query_seconds(pretrained, sample, _NEW_TOKENS))
    return statistics.median(before), statistics.median(after)


def _parameter_bytes(pretrained: Pretrained) -> int:
    return sum(parameter.nbytes for parameter in pretrained.model.parameters())


def _describe_tables(pretrained: Pretrained, tables: Tables) -> str:
    if "tied" in tables:
        return "the token table and the output layer tied to it"
    if "output" in tables:
        return "the token table and the separate output layer"
    dense = pretrained.model.get_output_embeddings() is not None
    return "the token table" + (" alone; the output layer stays dense" if dense else "")


def _warn_if_poor(report: Report) -> None:
    """Warn if quality collapsed, or if the model or its file did not shrink."""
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
