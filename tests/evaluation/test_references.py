"""`auricle evaluate`, on references that can be scored by hand."""

import json

import pytest
from typer.testing import CliRunner

from auricle import AuricleWarning, Segment, Transcript, Turn, formats
from auricle.cli import app
from auricle.errors import FormatError, OptionError

STM = """;; A comment
call 1 bo 4 8 <o,f0,male> fine thanks
call 1 ann 0 4 how are you today
call 1 inter_segment_gap 8 9
call 1 ann 9 11 good news
"""
RTTM = "".join(
    f"SPEAKER call 1 {start} {length} <NA> <NA> {name} <NA> <NA>\n"
    for start, length, name in ((0, 4, "ann"), (4, 4, "bo"), (9, 2, "ann"))
)
FOUND = Transcript(
    (Segment(0, 4, "How are you?", "A"), Segment(4, 11, "Fine, thanks. Good news.", "B")),
    (Turn(0, 4, "A"), Turn(4, 11, "B")),
)


@pytest.fixture
def folders(tmp_path):
    (true := tmp_path / "true").mkdir()
    (true / "call.stm").write_text(STM, "utf-16")
    (true / "call.rttm").write_text(RTTM, "utf-8-sig")
    (true / "call.wav").touch()
    for format in formats.FORMATS:
        formats.write(FOUND, tmp_path / "found" / f"call.{format}")
    return true, tmp_path / "found"


def evaluate(*arguments):
    return (
        CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout
    )


def rates(*arguments):
    scores = json.loads(evaluate(*arguments, "--json", "--collar", 0))
    return [scores[name] and scores[name]["rate"] for name in ("wer", "cpwer", "der")]


def test_folders_give_every_score(folders):
    assert rates(*folders) == pytest.approx([1 / 8, 5 / 8, 3 / 10])
    header, row = (line.split() for line in evaluate(*folders, "--collar", 0).splitlines())
    assert header[:4] == ["Recording", "WER", "cpWER", "DER"]
    assert row == ["call", "12.5", "62.5", "30.0", "0.0", "10.0", "20.0", "2", "of", "2"]


def test_single_files_give_what_they_can(folders, tmp_path):
    true, found = folders
    (tmp_path / "said.txt").write_text("How are you today?\nFine thanks, good news!")
    assert rates(tmp_path / "said.txt", found / "call.txt") == [1 / 8, None, None]
    assert rates(true / "call.rttm", found / "call.json") == [None, None, pytest.approx(0.3)]
    with pytest.raises(OptionError, match="nothing to score"):
        evaluate(tmp_path / "said.txt", found / "call.rttm")


def test_one_file_may_hold_many_recordings_and_one_without_an_output_is_missed(folders, tmp_path):
    (tmp_path / "all.rttm").write_text(RTTM + RTTM.replace("call", "other"))
    with pytest.warns(AuricleWarning, match="count as missed; one is other"):
        assert rates(tmp_path / "all.rttm", folders[1])[2] == pytest.approx(13 / 20)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.stm", "call 1 ann 4 soon hello"),
        ("a.stm", "call 1 ann 4 3 hello"),
        ("a.rttm", "SPEAKER call 1 nan 1 <NA> <NA> ann"),
        ("a.rttm", "hello there"),
    ],
)
def test_a_bad_line_is_named(folders, tmp_path, name, text):
    (tmp_path / name).write_text(f"\n{text}\n")
    with pytest.raises(FormatError, match=f"{name}: line 2"):
        evaluate(tmp_path / name, folders[1])
