"""RTTM and STM files, as programs write them and as spreadsheets save them again."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyannote.database.util import load_rttm

from auricle import Segment, Turn
from auricle.errors import FormatError
from auricle.formats import rttm_reader, stm

RTTM = """SPEAKER call 1 0.5 1.25 <NA> <NA> ann <NA> <NA>
SPEAKER call 1 2 3 <NA> <NA> 7 <NA> <NA>
"""
TURNS = [Turn(0.5, 1.75, "ann"), Turn(2, 5, "7")]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        return tmp_path / "file"

    return save


def through_pandas(**options):
    table = pd.read_csv(io.StringIO(RTTM), sep=" ", header=None)
    return table.to_csv(header=False, index=False, **options)


def test_rttm_is_read_as_pyannote_reads_it(saved):
    theirs = load_rttm(path := saved(RTTM))["call"].itertracks(yield_label=True)
    assert rttm_reader.read(path) == [Turn(x.start, x.end, name) for x, _, name in theirs] == TURNS


@pytest.mark.parametrize(
    "text",
    [
        RTTM.replace("\n", "\r"),
        "\ufeff" + RTTM.replace("\nS", "\r\n\ufeffS"),
        RTTM.replace(" ", "\t").replace(".", ",").replace("\n", "\t\t\r\n\t\t\t\r\n"),
        RTTM.replace(" ", "   "),
        RTTM.replace(" <NA>\n", "\n"),
        RTTM.replace(" <NA> <NA>\n", "\n"),
        RTTM.replace("ann <NA>", "ann 0.9").replace("7 <NA>", "7 1"),
        RTTM.replace(" <NA> <NA>\n", " 0.9 0\n"),
        RTTM.replace("<NA>", "NA"),
        "".join(f'"{line}"\n' for line in RTTM.splitlines()),
        through_pandas(sep=" "),
        through_pandas(sep="\t"),
        through_pandas(sep=" ", na_rep="<NA>", quoting=csv.QUOTE_NONNUMERIC),
    ],
)
def test_rttm_as_saved(saved, text):
    assert rttm_reader.read(saved(text)) == TURNS


@pytest.mark.parametrize("end", [" <NA> <NA>", " <NA>", "", " 0.5 <NA>"])
@pytest.mark.parametrize("name", ["call", "my call", "call 2"])
def test_rttm_names_and_file_ids_may_hold_spaces(saved, name, end):
    speakers = ["Speaker 0", "Speaker 1", "Ann de Lee"]
    lines = [f"SPEAKER {name} 1 4 2 <NA> <NA> {speaker}{end}\n" for speaker in speakers]
    found = rttm_reader.read_all(saved("".join(lines)))
    assert found == {name: rttm_reader.Diarization([Turn(4, 6, x) for x in speakers])}


@pytest.mark.parametrize(
    ("read", "line", "cause"),
    [
        (rttm_reader.read, "hello there", "must start with SPEAKER"),
        (rttm_reader.read, "SPEAKER,call,1,0,1,<NA>,<NA>,ann", "a space or a tab"),
        (rttm_reader.read, "SPEAKER call 1 nan 1 <NA> <NA> ann", "a start and a length"),
        (rttm_reader.read, "SPEAKER call 1 2 -1 <NA> <NA> ann", "a start and a length"),
        (rttm_reader.read, "SPEAKER call 1 0 1 <NA> <NA>", "no speaker's name"),
        (rttm_reader.read, "SPEAKER call 1 0 1 <NA> <NA>  <NA> <NA>", "no speaker's name"),
        (rttm_reader.read, "SPEAKER\tcall\t1\t0\t1 200\t<NA>\t<NA>\tann", "and a length"),
        (rttm_reader.read, RTTM.replace("\n", " "), "more text follows"),
        (stm.read, "call 1 ann 4 soon hello", "a start and an end"),
        (stm.read, "call 1 ann 4 3 hello", "a start and an end"),
        (stm.read, "call 1 Ann Lee 0 3 hello", "hold no spaces"),
        (stm.read, "call 1 Guest 2 5.0 9.0 hello", "three times"),
        (stm.read, "call 1 Speaker 2 5 9 hello", "three times"),
        (stm.read, "call 1 ann 0 3 { a / b", "do not pair up"),
        (stm.read, "call 1 ann 0 3 { a / { b / c } }", "nested"),
        (stm.read, "call 1 ann 0 3 { a / (b) c }", "inside braces"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(saved, read, line, cause):
    with pytest.raises(FormatError, match=f"file: line 2 .*{cause}"):
        read(saved(f"\n{line}\n"))


@pytest.mark.parametrize(
    "line",
    [
        "call 1 Ann_Lee 0.5 2 9 lives, she said",
        "call 1 Ann_Lee 0.5 2 <o,f0,female> 9 lives, she said",
        "call 1 Ann_Lee 0.5 2 <o, f0, female> 9 lives, she said",
        '"call 1 Ann_Lee 0.5 2 9 lives, she said"',
        '"call" 1 "Ann_Lee" 0.5 2 "9 lives, she said"',
        'call\t1\tAnn_Lee\t0,5\t2\t<o>\t"9 lives, she said"\t\t',
    ],
)
def test_stm_as_saved(saved, line):
    found = stm.read(saved(f";; A comment\r\n{line}\r\n", "utf-16"))
    assert found == {"call": [Segment(0.5, 2, "9 lives, she said", "Ann_Lee")]}


FIELDS = ["SPEAKER", "1", "2.5", "-1", "inf", "<NA>", "é", "\n", "\t", '"', "{", "}", ""]


@settings(derandomize=True)
@given(st.lists(st.sampled_from(FIELDS), max_size=12))
def test_the_readers_give_times_in_order_or_a_named_error(tmp_path_factory, fields):
    (path := tmp_path_factory.getbasetemp() / "any").write_text(" ".join(fields), "utf-8")
    for read, kind in ((stm.read_all, "segments"), (rttm_reader.read_all, "turns")):
        try:
            found = [part for x in read(path).values() for part in getattr(x, kind)]
        except FormatError:
            continue
        assert all(0 <= part.start <= part.end < 10 for part in found)
