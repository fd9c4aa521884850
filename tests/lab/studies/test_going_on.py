"""A study goes on with its own data only, and destroys nothing in its folder."""

import pytest
from typer.testing import CliRunner

from auricle import AuricleWarning
from auricle.cli.commands import app
from auricle.errors import OptionError
from auricle.lab.studies.publishing import publish_report
from auricle.lab.studies.reporting import write_report
from auricle.lab.studies.results import Results


def test_other_data_is_refused_and_more_data_is_not(tmp_path):
    def conduct(seed, **data):
        results = Results(tmp_path / "results.jsonl", "toy", {})
        results.use_data(data)
        results.complete([("a", seed)], lambda *_: {"score": 1}, len)
        return results

    conduct(0, text="one")
    assert conduct(1, text="one", images="two").by_seed("a", "score") == {0: 1, 1: 1}
    with pytest.raises(OptionError, match="other images"):
        conduct(1, images="three")


def test_no_study_begins_on_a_users_report(tmp_path):
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(OptionError, match=r"report\.md is not on record"):
        CliRunner().invoke(app, f"study hrf --data absent -o {tmp_path}", catch_exceptions=False)


def test_an_annotated_report_stays(tmp_path):
    def report(heading):
        results = Results(tmp_path / "results.jsonl", "toy", {})
        return publish_report(results, lambda folder: write_report(folder, heading, []))

    assert report("one") == report("two") == tmp_path / "report.md"
    (tmp_path / "report.md").write_text("mine")
    for heading in ("three", "four"):
        with pytest.warns(AuricleWarning, match="was edited"):
            assert report(heading) == tmp_path / "report-2" / "report.md"
    assert (tmp_path / "report.md").read_text() == "mine"
    assert (tmp_path / "report-2" / "report.md").read_text() == "# four\n"
