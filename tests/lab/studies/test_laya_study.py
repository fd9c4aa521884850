import gzip
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import stats
from transformers import ViTConfig, ViTModel

from auricle.errors import OptionError
from auricle.lab.studies.laya import data, report, study
from auricle.lab.studies.laya.faithfulness import examine, spearman
from auricle.lab.studies.laya.plan import PRESETS, RIVALS, candidates
from auricle.lab.studies.machine import Machine
from auricle.nn.laya import LayaHead
from tests.helpers import ROOT, check_published_tables, lines, write_media


@pytest.fixture
def made_up(tmp_path):
    """Each benchmark in its official layout, and a ViT with random weights."""
    rng, files = np.random.default_rng(0), {}
    for part in ("train", "t10k"):
        files[f"fashion-mnist/{part}-images-idx3-ubyte.gz"] = gzip.compress(
            rng.bytes(16 + 784 * 20)
        )
        files[f"fashion-mnist/{part}-labels-idx1-ubyte.gz"] = gzip.compress(
            bytes([0] * 8 + [*range(10)] * 2)
        )
    red = bytes([1] + [255] * 1024 + [0] * 2048)
    for name in ("data_batch_1", "test_batch"):
        files[f"cifar-10/cifar-10-batches-bin/{name}.bin"] = (red + b"\0" + rng.bytes(3072)) * 4
    files["cifar-10/cifar-10-batches-bin/batches.meta.txt"] = b"noise\nred\n\n"
    for number in range(16):
        part, label = ("train", "test")[number % 2], ("neg", "pos")[number // 8]
        files[f"aclImdb/{part}/{label}/{number}_1.txt"] = f"It's {label}.<br />{number}".encode()
        files[f"images/{label}/{number}.PNG"] = b""
    for actor in ("1001", "1002", "1005"):
        files |= {f"crema-d/{actor}_DFA_{label}_XX.wav": b"" for label in ("ANG", "SAD")}
    for number, (name, content) in enumerate(files.items()):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if name.endswith("PNG"):
            Image.fromarray(rng.integers(256, size=(9, 7), dtype=np.uint8)).save(path)
        elif name.endswith("wav"):
            write_media(path, lines()[number % 6][0][:16_000])
    config = ViTConfig(
        hidden_size=8,
        num_hidden_layers=2,
        num_attention_heads=1,
        intermediate_size=8,
        image_size=32,
    )
    ViTModel(config).save_pretrained(tmp_path / "vit")
    colours = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (tmp_path / "vit" / "preprocessor_config.json").write_text(json.dumps(colours))
    return tmp_path


@pytest.mark.slow
def test_the_paper_preset_runs_from_end_to_end(made_up, monkeypatch):
    paper = PRESETS["paper"]
    benchmarks = {
        name: replace(x, budget=replace(x.budget, epochs=1), trials=min(x.trials, 2))
        for name, x in paper.settings.benchmarks.items()
    }
    settings = replace(
        paper.settings, benchmarks=benchmarks, vit=str(made_up / "vit"), encoder="tiny"
    )
    preset, output = replace(paper, settings=settings, seeds=(2, 1)), made_up / "out"
    results = study.open_results(preset, output)
    with pytest.raises(OptionError, match="no run has been scored"):
        report.write(preset, results, output)
    study.run(preset, results, made_up, machine=Machine(report=len))
    report.write(preset, results, output)
    text = (output / "report.md").read_text(encoding="utf-8")
    for expected in (
        "Fashion-MNIST: LAYA less Concat | 2 |",
        "| Frozen ViT | 2 |",
        "| CREMA-D | 5 |",
        "IMDB: transform",
    ):
        assert expected in text
    assert "nan" not in text
    assert (output / "images.png").read_bytes().startswith(b"\x89PNG")
    assert not any("accuracy" in row for (arm, _), row in results.rows.items() if "trial" in arm)

    pixels, labels = data.load("cifar-10", made_up / "cifar-10", settings).test
    assert (labels[0], pixels[0, 5, 7].tolist()) == (1, [0.5, -0.5, -0.5])
    monkeypatch.setattr(data, "load", None)  # A finished study reads no data.
    study.run(preset, results, made_up, machine=Machine())


def test_heads_are_tuned_equally_and_the_paper_preset_meets_the_whole_grid():
    ours = candidates("laya", PRESETS["paper"].settings.benchmarks["imdb"].trials)
    assert len({str(choice.options) for choice in ours}) == 3 * 3 * 2 * 2
    for rival in RIVALS:
        assert [x.rate_factor for x in candidates(rival, 36)] == [x.rate_factor for x in ours]


def test_rank_correlation_is_scipys():
    x, y = torch.randint(5, (2, 20, 9), generator=torch.Generator().manual_seed(0)).float()
    wanted = np.mean([stats.spearmanr(*pair).statistic for pair in zip(x, y, strict=True)])
    assert spearman(x, y) == pytest.approx(wanted)


@pytest.mark.parametrize(("lengths", "expected"), [((1, 1, 1), 1), ((1, 10, 100), -1)])
def test_the_tests_catch_weights_that_norms_offset(lengths, expected):
    head = LayaHead([1] * 3, 2, 1, temperature=1).requires_grad_(False)
    for weight in head.parameters():
        weight.zero_()
    for adapter, length in zip(head.adapters, lengths, strict=True):
        adapter.weight.fill_(length / 100)
    head.classifier.weight[0] = 1
    head.scorer[-1].bias.copy_(torch.tensor([1.0, 0.5, 0.0]))
    found = examine(head, [torch.ones(8, 1)] * 3, torch.zeros(8, dtype=torch.long))
    assert found["share_per_sample"] == pytest.approx(expected)
    assert found["removed"]["weights"] == pytest.approx([expected, max(expected, 0)])
    assert found["removed"]["exact shares"] == pytest.approx([1, 1])
    assert found["by_class"]["wrong"] == [None, None]


@pytest.mark.slow
def test_the_published_page_holds_the_tables_of_the_committed_results(tmp_path):
    check_published_tables("laya", tmp_path)
    preset = PRESETS["small"]
    results = study.open_results(preset, ROOT / "docs/studies/laya")
    for name in preset.settings.benchmarks:
        assert (
            {(f"{name} laya", 0)}
            <= study.scored_jobs(preset, results, name).keys()
            <= results.rows.keys()
        )
