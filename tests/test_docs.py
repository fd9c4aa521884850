import re
import shutil
from pathlib import Path

import pytest

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *ROOT.glob("docs/studies/*.md")]


@pytest.mark.parametrize(
    ("page", "shows"),
    [
        ("README.md", lambda names, printed: "SPEAKER_01" in printed),
        ("docs/api.md", lambda names, printed: "SPEAKER_01" in printed),
        ("docs/speakers.md", lambda names, printed: "Host" in printed),
        ("docs/denoising.md", lambda names, printed: Path("clean.flac").exists()),
        ("docs/emotion.md", lambda names, printed: "neutral Thanks for coming" in printed),
        ("docs/classifiers.md", lambda names, printed: names["found"].label in printed),
        ("docs/compressing.md", lambda names, printed: "'Auricle is " in printed),
        ("docs/live.md", lambda names, printed: "SPEAKER_00 Thanks for" in printed),
        ("docs/methods.md", lambda names, printed: names["chunked"].shape == (80_000,)),
    ],
)
def test_the_python_examples_run(page, shows, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    examples, names = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S), {}
    exec("\n".join(examples), names)
    assert shows(names, capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
