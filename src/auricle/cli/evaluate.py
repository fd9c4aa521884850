"""`auricle evaluate`. Needs the `evaluate` extra."""

import json
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from auricle.base.languages import language_code
from auricle.base.text import one_line
from auricle.errors import OptionError

if TYPE_CHECKING:
    from auricle.evaluation.references import Scores

_COLUMNS = ("WER", "cpWER", "DER", "Missed", "False", "Confused", "Speakers")


def evaluate(
    references: Annotated[
        Path, Argument(metavar="REFERENCE", help="A .txt, .stm, .rttm or .json file, or a folder.")
    ],
    outputs: Annotated[
        Path, Argument(metavar="OUTPUT", help="The same. In folders, files pair up by their paths.")
    ],
    collar: Annotated[
        float,
        Option(
            metavar="SECONDS", min=0, max=10, help="Unscored at each border, half on each side."
        ),
    ] = 0.5,
    normaliser: Annotated[
        str,
        Option(
            metavar="auto|english|basic|none",
            help="auto takes english for English, and basic for any other language.",
        ),
    ] = "auto",
    language: Annotated[
        str | None,
        Option(metavar="CODE", help="The texts' language. By default, stated or identified."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print shares as JSON, not a table.")] = False,
) -> None:
    """Score transcripts and turns against your references: WER, cpWER and DER, in percent."""
    from auricle.evaluation.normalisers import checked_normaliser
    from auricle.evaluation.references import count_errors, paired, pooled

    how = collar, checked_normaliser(normaliser), language_code(language) if language else None
    error_counts = {
        name: count_errors(pair, *how) for name, pair in paired(references, outputs).items()
    }
    each = {name: pooled([own]) for name, own in error_counts.items()}
    total = pooled(error_counts.values())
    if not (total.wer or total.der):
        raise OptionError("nothing to score: one side has only words, and the other only turns")
    if as_json:
        recordings = {name: _as_json(scores) for name, scores in each.items()}
        print(json.dumps({**_as_json(total), "recordings": recordings}, ensure_ascii=False))
        return
    rows = [(one_line(name), _cells(scores)) for name, scores in each.items()]
    rows = [("Recording", list(_COLUMNS)), *rows, *[("All", _cells(total))] * (len(each) > 1)]
    width = max(len(name) for name, _ in rows)
    for name, cells in rows:
        print(name.ljust(width), *(cell.rjust(8) for cell in cells[:-1]), f"  {cells[-1]}")
    if used := Counter(total.normalisers):
        counts = [f"{name} for {count} of {used.total()}" for name, count in used.most_common()]
        print("Normaliser:", ", ".join(counts if len(used) > 1 else used), file=sys.stderr)


def _as_json(scores: "Scores") -> dict[str, Any]:
    """The scores as `--json` prints them, as shares and not in percent."""
    parts = {"wer": scores.wer, "cpwer": scores.cpwer, "der": scores.der}
    found = {name: x and {"rate": x.rate, **asdict(x)} for name, x in parts.items()}
    return {
        **found,
        "speakers": [{"true": a, "found": b} for a, b in scores.counts],
        "normaliser": ", ".join(sorted(set(scores.normalisers))) or None,
    }


def _cells(scores: "Scores") -> list[str]:
    """One row of the table, in the order of `_COLUMNS`."""
    rates = [x.rate if x else None for x in (scores.wer, scores.cpwer, scores.der)]
    rates += asdict(scores.der).values() if scores.der else [None] * 3
    match scores.counts:
        case []:
            count = "-"
        case [(true, found)]:
            count = f"{found} of {true}"
        case counts:
            count = f"right in {sum(a == b for a, b in counts)} of {len(counts)}"
    return ["-" if rate is None else f"{100 * rate:.1f}" for rate in rates] + [count]
