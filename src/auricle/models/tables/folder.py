"""The tables in a compressed model's folder: a card that describes them, and their arrays."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import numpy as np

from auricle.errors import ModelError
from auricle.models.checkpoints import COMPRESSION_CARD, Checkpoint
from auricle.models.tables.codes import CODES, MAX_WIDTH, Array, Code, Form
from auricle.models.tables.table import REMOVED, EncodedPart, Rule, Table, form_of

FORMAT_VERSION = 1
PREFIX = "tables."
"""What the names of the tables' arrays start with in the file of weights."""

Role = Literal["tied", "input", "output"]
"""What a table serves as: the input embedding, the output layer, or both."""
Tables = Mapping[Role, Table]


def input_table(tables: Tables) -> Table | None:
    """The table that tokens are looked up in, or None if it is not compressed."""
    return tables.get("tied", tables.get("input"))


def output_table(tables: Tables) -> Table | None:
    """The table that gives the logits, or None if it is not compressed."""
    return tables.get("tied", tables.get("output"))


def table_arrays(tables: Tables) -> dict[str, Array]:
    """All the arrays of the tables, by their names in the file of weights."""
    arrays: dict[str, Array] = {}
    for role, table in tables.items():
        arrays |= {f"{PREFIX}{role}.{name}": array for name, array in table.side_data.items()}
        for t, tier in enumerate(table.tiers):
            for p, part in enumerate(tier):
                own = part.stored().arrays.items()
                arrays |= {f"{PREFIX}{role}.{t}.{p}.{name}": array for name, array in own}
    return arrays


def card(tables: Tables, weights: Path) -> dict[str, Any]:
    """The content of compression.json for these tables, with the checksum of the file `weights`."""
    described = {
        role: {
            "width": table.width,
            "side_data": list(table.side_data),
            "tiers": [_described(form_of(tier)) for tier in table.tiers],
            "rule": asdict(table.rule) | {"form": _described(table.rule.form)},
        }
        for role, table in tables.items()
    }
    return {"format_version": FORMAT_VERSION, "sha256": _sha256(weights), "tables": described}


def check_weights(checkpoint: Checkpoint) -> None:
    """Refuse a compressed model whose weights are not the ones that were written."""
    wanted = _read_card(checkpoint).get("sha256")
    if _sha256(weights := checkpoint.weight_files[0]) != wanted:
        raise ModelError(f"{weights}: damaged: its checksum is not the one in {COMPRESSION_CARD}")


def read_tables(checkpoint: Checkpoint) -> Tables:
    """Read and check a checkpoint's tables. A model that is not compressed has none."""
    if not checkpoint.compressed:
        return {}
    content = _read_card(checkpoint)
    try:
        if set(content["tables"]) not in ({"tied"}, {"input"}, {"input", "output"}):
            raise ValueError(f"it lists the tables {list(content['tables'])}")
        return {
            role: _read_table(checkpoint, f"{PREFIX}{role}.", described)
            for role, described in content["tables"].items()
        }
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise ModelError(f"{checkpoint.folder / COMPRESSION_CARD}: damaged: {error!r}") from error


def _read_card(checkpoint: Checkpoint) -> dict[str, Any]:
    content = checkpoint.json(COMPRESSION_CARD)
    if (version := content.get("format_version")) != FORMAT_VERSION:
        cause = f"format version {version} needs a newer Auricle" if version else "damaged"
        raise ModelError(f"{checkpoint.folder / COMPRESSION_CARD}: {cause}")
    return content


def _read_table(checkpoint: Checkpoint, prefix: str, described: Mapping[str, Any]) -> Table:
    def part(code: Code, where: str) -> EncodedPart:
        arrays = {name: checkpoint.stored(f"{prefix}{where}.{name}") for name in code.layout}
        if {name: (a.shape[1:], a.dtype.name) for name, a in arrays.items()} != code.layout:
            raise ValueError(f"the arrays of {prefix}{where} are not those of {code}")
        return EncodedPart(code, arrays)

    tiers = tuple(
        tuple(part(code, f"{t}.{p}") for p, code in enumerate(_form(form)))
        for t, form in enumerate(described["tiers"])
    )
    rule = Rule(**described["rule"] | {"form": _form(described["rule"]["form"])})
    side = {name: checkpoint.stored(prefix + name) for name in described["side_data"]}
    table = Table(described["width"], rule, tiers, **side)
    count = len(side) + sum(len(part.arrays) for tier in tiers for part in tier)
    if count != sum(name.startswith(prefix) for name in checkpoint.names()):
        raise ValueError("it does not list all the arrays")
    _check_fit(table)
    return table


def _check_fit(table: Table) -> None:
    """Raise `ValueError` unless the shapes, types and indices of a table's arrays agree."""
    if not (type(table.width) is int and 0 < table.width <= MAX_WIDTH and table.tiers):
        raise ValueError(f"a table needs rows, and a width from 1 to {MAX_WIDTH}")
    span = table.width if table.basis is None else len(table.basis)
    shapes = {"mean": (table.width,), "basis": (span, table.width), "scales": (span,)}
    places = np.zeros(1, int) if table.places is None else table.places
    if not (
        all(array.shape == shapes.get(x, (len(table),)) for x, array in table.side_data.items())
        and all(sum(code.width for code in form_of(tier)) <= span for tier in table.tiers)
        and all(len({part.count for part in tier}) == 1 for tier in table.tiers)
        and all(
            len(x) == p.count for t in table.tiers for p in t for x in p.stored().arrays.values()
        )
        and all(x.dtype.kind == ("i" if x is places else "f") for x in table.side_data.values())
        and sum(code.width for code in table.rule.form) <= table.width
        and (table.rule.error is None or 0 <= table.rule.error <= 1)
        and REMOVED <= places.min() <= places.max() < table.starts[-1]
    ):
        raise ValueError("the arrays do not fit together")


def _described(form: Form) -> list[dict[str, Any]]:
    """A form as the card writes it."""
    names = {kind: name for name, kind in CODES.items()}
    return [{"code": names[type(code)], **asdict(code)} for code in form]


def _form(described: list[dict[str, Any]]) -> Form:
    """A form from the card's description of it."""

    def code(code: str, **fields: Any) -> Code:
        whole: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()
        }
        return CODES[code](**whole)

    return tuple(code(**fields) for fields in described)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
