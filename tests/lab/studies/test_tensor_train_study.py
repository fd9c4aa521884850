import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from auricle.cli.commands import app
from auricle.compress.pretrained import Pretrained
from auricle.errors import FormatError
from auricle.lab.studies.results import Results
from auricle.lab.studies.tensor_train import data, plan, power, scoring, study
from tests.compress.conftest import TEXT, small_model
from tests.helpers import check_published_tables

LINES = TEXT.splitlines()
QUICK = plan.Settings(
    32, 7, None, 64, (2, 40), rounds=2, queries=2, new_tokens=2, idle_seconds=0.02
)


def lines_of_json(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "wiki.test.raw").write_text(TEXT[:1000])
    rows = "".join(f"{line}\t{n % 2}\n" for n, line in enumerate(LINES[:7]))
    (folder / "sst2-dev.tsv").write_text(f"sentence\tlabel\n{rows}")
    asked = [{"query": f"Question: {x}", "choices": ["no", "yes it is"], "gold": 1} for x in LINES]
    lines_of_json(folder / "boolq.jsonl", asked[:7])
    return folder


@pytest.mark.slow
def test_the_paper_preset_from_end_to_end(folder, tmp_path, monkeypatch, own_cache):
    monkeypatch.setitem(plan.PRESETS, "paper", replace(plan.PRESETS["paper"], settings=QUICK))
    monkeypatch.setattr(plan, "TASK_PARTS", 1)
    monkeypatch.setattr(study, "TIMED", plan.TIMED[:2])
    small_model(writer := tmp_path / "writer", "OPTForCausalLM", word_embed_proj_dim=16)
    small_model(sorter := tmp_path / "sorter", "DistilBertForSequenceClassification")
    swag = [{"ctx": f"[header] {x}", "endings": LINES[:4], "label": "2"} for x in LINES[:7]]
    base = ["study", "tensor-train", str(writer), str(sorter), "-o", str(out := tmp_path / "out")]
    base += ["--preset", "paper"]
    given = ["--data", str(folder), "--hellaswag", str(lines_of_json(tmp_path / "h.jsonl", swag))]
    CliRunner().invoke(app, [*base, *given], catch_exceptions=False)
    report = (out / "report.md").read_text()
    for shown in (
        "hellaswag (1)",
        "Accuracy, sorter",
        "tensor-train, shuffled, 2x",
        "a ratio of 40 is out of reach",
        "Estimated energy",
        "4 queries",
    ):
        assert shown in report
    assert "the meter" not in report
    assert (out / "sizes.png").stat().st_size > 10_000

    rows = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
    turns = next(row["turns"] for row in rows if "turns" in row)
    times = range(turns[0]["start"] - 1, turns[-1]["end"] + 2)
    log = tmp_path / "meter.csv"
    log.write_text("Time;Watts\n" + "".join(f"{t / 1000:.3f};4\n" for t in times))
    monkeypatch.setattr(Results, "_add", lambda *_: pytest.fail("a finished run was repeated"))
    CliRunner().invoke(app, [*base, *given, "--power-log", str(log)], catch_exceptions=False)
    assert "measured by the meter" in (out / "report.md").read_text()


@torch.no_grad()
@pytest.mark.slow
def test_scores_are_those_of_transformers_own_loss(tmp_path):
    model = small_model(tmp_path, initializer_range=0.3)
    pretrained, ids = Pretrained.open(tmp_path), torch.arange(20)
    total, count = scoring.window_losses(pretrained, [ids])
    assert total / count == pytest.approx(float(model(ids[None], labels=ids[None]).loss))

    def loss(query, choice):
        start = len(pretrained.tokenizer(query).input_ids)
        ids = pretrained.tokenizer(f"{query} {choice}", return_tensors="pt").input_ids
        return model(ids, labels=torch.where(torch.arange(ids.shape[1]) < start, -100, ids)).loss

    choices = ("the", "and", "was late", "in early October")
    expected = [np.argmin([loss(line, choice) for choice in choices]) for line in LINES]
    assert (
        scoring.predict(pretrained, [data.Question(line, choices, 0) for line in LINES]) == expected
    )
    assert len(set(expected)) > 2


def test_a_meters_log_gives_joules_net_of_idle(tmp_path):
    turns = [
        power.Turn(arm=arm, start=1000 * start, end=1000 * (start + 4), joules=None)
        for arm, start in (("idle", 0), ("a", 5), ("b", 10))
    ]
    rows = (f"1970-01-01T00:00:{t:02}Z,{(3, 8, 5)[t // 5]}\n" for t in range(15))
    (log := tmp_path / "log.csv").write_text("timestamp,power\n" + "".join(rows))
    joules = power.meter(log)
    assert power.net_joules(turns, [*map(joules, turns)], 10) == {"a": [2.0], "b": [0.8]}
    with pytest.raises(FormatError, match="do not cover"):
        joules(turns[0] | {"end": 99_000})
    log.write_text("time,watts\n1,2\nnoon,3\n")
    with pytest.raises(FormatError, match="row 3"):
        power.meter(log)


def test_the_processors_counter_is_read_across_its_wrap(tmp_path, monkeypatch):
    monkeypatch.setattr(power, "COUNTER", tmp_path)
    with power.turn("none", turns := []):
        pass
    (tmp_path / "max_energy_range_uj").write_text("9000000\n")
    (counter := tmp_path / "energy_uj").write_text("8000000\n")
    with power.turn("a", turns):
        counter.write_text("500000\n")
    assert [turn["joules"] for turn in turns] == [None, 1.5]


def test_a_bad_question_is_named_by_its_line(folder):
    lines_of_json(folder / "piqa.jsonl", [{"query": "a", "choices": ["b"], "gold": 1}])
    with pytest.raises(FormatError, match=r"piqa\.jsonl: line 1"):
        data.read(folder)


@pytest.mark.slow
def test_the_published_tables_are_those_of_the_published_runs(tmp_path, own_cache):
    assert "Every setting" in check_published_tables("tensor-train", tmp_path)
