"""What fuzzing found and its near kin, and a short seeded run that needs no fuzzer."""

import gzip
import json
import random

import numpy as np
import pytest
from safetensors.numpy import save

from tests.fuzz.mutations import mutated
from tests.fuzz.targets import TARGETS


def edited(target, **changes):
    return json.dumps(json.loads(TARGETS[target].seeds[0]) | changes).encode()


def tensors(size=0, **entries):
    header = json.dumps(entries).encode()
    return len(header).to_bytes(8, "little") + header + bytes(size)


def voice(vector):
    notes = {"format_version": "1", "name": "Ann", "model": "any"}
    return save({"vector": vector, "speech": np.ones(4, "i2")}, notes)


def table(old, new):
    return json.dumps(json.loads(TARGETS["compression"].seeds[0])).replace(old, new).encode()


LONG, DEEP = "x" * 5000, b"[" * 100_000
FINDINGS = [
    ("gzip", gzip.compress(b"path\na\n")[:10] + b"\xff" * 20, "decompressing"),
    ("manifest-jsonl", json.dumps({"path": "a", "language": LONG}).encode(), "unknown language"),
    ("manifest-jsonl", rb'{"path": "\ud800"}', "row 1"),
    ("card", edited("card", classes=["low", 0.5]), "not a model card"),
    ("card", edited("card", encoder=None), "'encoder' has the wrong type"),
    ("card", DEEP, "not valid JSON"),
    ("voice", voice(np.ones((3, 1), "f4")), "damaged"),
    ("voice", voice(np.full(3, 3e38, "f4")), "damaged"),
    ("safetensors", tensors(a={"dtype": "F32", "shape": LONG}), "damaged safetensors"),
    (
        "safetensors",
        tensors(1, a={"dtype": "F8_E4M3", "shape": [1], "data_offsets": [0, 1]}),
        "stored as F8_E4M3",
    ),
    ("shards", b'{"weight_map": 1}', "files beside it"),
    ("shards", b'{"weight_map": {"a": "../other.safetensors"}}', "files beside it"),
    ("compression", edited("compression", format_version="a\nb"), "format version"),
    ("compression", table('"bits": 8', '"bits": 8.0'), "cannot be stored"),
    ("compression", table('"width": 3', f'"width": {10**400}'), "cannot be stored"),
    ("compression", table('"error": 0.1', '"error": -1'), "do not fit"),
]


@pytest.mark.parametrize(("name", "content", "cause"), FINDINGS, ids=[x[0] for x in FINDINGS])
def test_a_finding_is_refused_in_one_short_line(name, content, cause, tmp_path):
    target = TARGETS[name]
    assert cause in target.error_message(target.prepared(tmp_path), content)


@pytest.mark.parametrize("name", TARGETS)
def test_valid_files_open_and_changed_ones_open_or_are_refused(name, tmp_path):
    target, rng = TARGETS[name], random.Random(0)
    path = target.prepared(tmp_path)
    for seed in target.seeds:
        assert target.error_message(path, seed) is None
        for _ in range(40):
            try:
                changed = mutated(seed, rng)
            except ValueError:
                at = rng.randrange(len(seed))
                changed = seed[:at] + rng.randbytes(2) + seed[at + rng.randrange(4) :]
            target.error_message(path, changed)
