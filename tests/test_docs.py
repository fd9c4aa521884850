import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from auricle.asr.choice import ModelChoice
from auricle.nn import positions
from tests.helpers import ROOT, lines
from tests.server.running import serving
from tests.server.test_realtime import pcm

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *ROOT.glob("docs/studies/*.md")]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs code in a folder that holds the examples, and gives its names."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def run(code):
        torch.manual_seed(0)
        exec(code, names := {})
        return names

    return run


@pytest.mark.parametrize(
    ("page", "shows"),
    [
        ("docs/api.md", lambda names, printed: "SPEAKER_01" in printed),
        ("docs/speakers.md", lambda names, printed: "Host" in printed),
        ("docs/editing.md", lambda names, printed: "how the [business] got" in printed),
        ("docs/denoising.md", lambda names, printed: Path("clean.flac").exists()),
        ("docs/emotion.md", lambda names, printed: "neutral Thanks for coming" in printed),
        ("docs/classifiers.md", lambda names, printed: names["found"].label in printed),
        pytest.param(
            "docs/compressing.md",
            lambda names, printed: "'Auricle is " in printed,
            marks=pytest.mark.slow,
        ),
        ("docs/live.md", lambda names, printed: "SPEAKER_00 Thanks for" in printed),
    ],
)
def test_the_python_examples_run(page, shows, run, capsys, monkeypatch):
    monkeypatch.setattr(
        "auricle.pipeline.pipeline.ModelChoice", lambda _, *x: ModelChoice("base", *x)
    )
    names = run("\n".join(examples(page)))
    assert shows(names, capsys.readouterr().out)


@pytest.mark.slow
def test_the_readmes_example_runs_on_the_default_model(auto, run, capsys):
    run("\n".join(examples("README.md")))
    assert "SPEAKER_01 Of course." in capsys.readouterr().out


@pytest.mark.slow
def test_the_examples_for_people_who_move_over_and_for_the_server(run, capsys, tmp_path):
    page = (ROOT / "docs/moving.md").read_text("utf-8")
    for line in re.search(r"```sh\n(.*?)\n```", page, re.S)[1].splitlines():
        light = ["--model", "base", "--diarizer", "slow-head"] * ("transcribe" in line)
        subprocess.run([sys.executable, "-m", *line.split(), *light], check=True)
    assert {x.suffix for x in Path("out").glob("i*")} == {".srt", ".json", ".docx"}
    Path("speech.pcm").write_bytes(pcm(lines()[2][0]))
    with serving(tmp_path) as server:
        code = "\n".join(examples("docs/moving.md") + examples("docs/server.md"))
        run(code.replace("http://127.0.0.1:8000", server.url))
    *_, word, answer, turn = capsys.readouterr().out.splitlines()
    assert (word[:10], answer[:13], turn[:11]) == ("SPEAKER_00", "en Thanks for", "That sounds")


def learnlin_holds_on_long_input(bert, run, **_):
    assert min(run(64, 32)[1], run(4, 512)[1]) > 0.85
    assert not torch.allclose(bert.scheme.slopes, -positions.alibi_slopes(4))
    bits = torch.randint(2, (1, 9))
    padded = bert(bits, padding=torch.arange(9)[None] >= 5).logits
    torch.testing.assert_close(padded[:, :5], bert(bits[:, :5]).logits)
    bert.scheme = positions.create("none", heads=4)
    assert run(4, 512)[1] < 0.75


def the_enhancer_keeps_the_length(whole, chunked, **_):
    assert whole.shape == chunked.shape == (80_000,)


def hrf_folds_to_a_plain_model(llama, plain, text, **_):
    assert plain.num_parameters() == type(plain)(plain.config).num_parameters()
    assert plain.num_parameters() < llama.num_parameters()
    torch.testing.assert_close(plain(text).logits, llama(text).logits, atol=1e-4, rtol=0)
    assert plain.generate(text[:, :1], max_length=text.shape[1]).equal(text)


def the_classifier_gives_logits(logits, **_):
    assert logits.shape == (2, 4)


def laya_labels_new_sentences_and_splits_its_logits(classifier, new, found, **_):
    assert found.logits.argmax(1).tolist() == [0, 1]
    assert found.shares.shape == (2, 6, 2)
    summed = found.shares.sum(1) + classifier.head.classifier.bias
    torch.testing.assert_close(summed, classifier(**new))


def the_penalty_slows_its_head_alone(before, after, **_):
    assert after[-1] < before[-1] / 2
    assert (after[:-1] > 0.9 * before[:-1]).all()


def the_recogniser_and_diarizer_run(tokens, loss, **_):
    assert set(tokens) <= set(range(1, 30))
    assert loss.isfinite()


def tensor_trains_keep_their_bound_and_the_labels(dense, table, found, **_):
    assert table.ratio > 4
    assert ((dense - torch.tensor(table.dense())).norm(dim=1) <= 0.7001 * dense.norm(dim=1)).all()
    assert [one["label"] for one in found] == ["POSITIVE", "NEGATIVE"]


# What docs/methods.md says of each of its examples, in their order.
CLAIMS = [
    learnlin_holds_on_long_input,
    the_enhancer_keeps_the_length,
    hrf_folds_to_a_plain_model,
    the_classifier_gives_logits,
    laya_labels_new_sentences_and_splits_its_logits,
    the_penalty_slows_its_head_alone,
    the_recogniser_and_diarizer_run,
    tensor_trains_keep_their_bound_and_the_labels,
]


@pytest.mark.parametrize("claim", CLAIMS)
def test_each_example_of_a_method_stands_alone(claim, run):
    names = run(dict(zip(CLAIMS, examples("docs/methods.md"), strict=True))[claim])
    with torch.no_grad():
        claim(**names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
