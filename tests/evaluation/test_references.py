"""`auricle evaluate`, on references that can be scored by hand."""

import json
import unicodedata

import pytest
from typer.testing import CliRunner

from auricle import AuricleWarning, Classification, Segment, Transcript, Turn, Word, formats
from auricle.cli import app
from auricle.errors import FormatError, OptionError

pytestmark = pytest.mark.filterwarnings("error::auricle.AuricleWarning")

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


@pytest.fixture
def write(tmp_path):
    """Writes files below `true` and `found`, and gives the two folders."""

    def write(true, found):
        for side, files in (("true", true), ("found", found)):
            for name, content in files.items():
                (path := tmp_path / side / name).parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, Transcript):
                    content = formats.render(content, path.suffix[1:], path.stem)
                path.write_bytes(content.encode())
        return tmp_path / "true", tmp_path / "found"

    return write


def said(text, language=None, speaker=None):
    return Transcript((Segment(0, 9, text, speaker),), language=language)


def test_the_normaliser_follows_each_recordings_language_and_is_named(write):
    sides = write(
        {"de.txt": "Sie würde schön zählen", "en.txt": "twenty one colours"},
        {"de.json": said("Sie wurde schon zahlen", "de"), "en.json": said("21 colors", "en")},
    )
    each = json.loads(evaluate(*sides, "--json"))["recordings"].values()
    assert [(x["wer"]["rate"], x["normaliser"]) for x in each] == [(0.75, "basic"), (0, "english")]
    shown = CliRunner().invoke(app, ["evaluate", *map(str, sides), "--language", "German"])
    assert shown.stderr == "Normaliser: basic\n"


@pytest.mark.parametrize(
    ("true", "found", "rate"),
    [
        ("The plan is simple: we go.", "[00:00:00] The plan is simple: we go.", 0),
        ("[00:00:00] The plan is simple: we go.", "[00:00:00] The plan is hard: we go.", 1 / 6),
        ("Warning: hot tea", "[00:00:00] Warning: hot tea", 0),
        ("योजना सरल है: हम चलते हैं", "[00:00:00] योजना सरल है: हम चलते हैं", 0),
        ("[00:00:00] Ann: hot tea\r[00:00:03] Bo: cold tea\r", "hot tea cold tea", 0),
        ("[00:00:00] Ann: hot tea", "[00:00:00] Ann: cold tea", 1 / 2),
        ("hot tea", "[00:00:00] Dr. Jan van der Berg: hot tea", 0),
        ("(Really) hot tea", "really hot tea", 0),
        ("hi so it is: tea", "[00:00:00] SPEAKER_00: hi\n[00:00:02] So it is: tea", 0),
        ("one: two", "one two", 0),
    ],
)
def test_a_name_before_a_colon_is_told_from_a_sentence(write, true, found, rate):
    assert rates(*write({"a.txt": true}, {"a.txt": found}))[0] == pytest.approx(rate)


@pytest.mark.parametrize("emotion", [None, Classification("happy", {"happy": 1.0})])
@pytest.mark.parametrize(
    "names", [[None] * 2, ["SPEAKER_00", "the man in the red hat"], ["Ann Lee", "דנה"], ["Bo"] * 2]
)
def test_our_own_text_gives_only_its_words(write, names, emotion):
    texts = ["The plan is simple: we go.", "מה שלומך?"]
    segments = [Segment(9 * i, 9 * i + 1, texts[i], names[i], (), emotion) for i in range(2)]
    sides = write({"a.txt": " ".join(texts)}, {"a.txt": Transcript(tuple(segments))})
    assert rates(*sides, "--normaliser", "none")[0] == 0


@pytest.mark.parametrize(
    ("true", "found", "rate"),
    [
        # As `sclite -D` scores them.
        ("a (b) c", "a c", 0),
        ("a (b) c", "a b c", 0),
        ("a (b) c", "a x c", 1 / 3),
        ("a (b) c", "a x", 1 / 3),
        ("a { b / @ } c", "a x c", 1 / 2),
        ("a { b d / e } c", "a b c", 1 / 4),
        ("a { b d / e } c", "a e c", 0),
    ],
)
def test_stm_alternations_and_optional_words(write, true, found, rate):
    sides = write({"a.stm": f"a 1 ann 0 9 {true}"}, {"a.json": said(found, "en", "A")})
    assert rates(*sides)[:2] == pytest.approx([rate, rate])


EXCLUDING = """a 1 ann 0 2 good morning
a 1 ann 2 4 IGNORE_TIME_SEGMENT_IN_SCORING
a 1 ann 4 6 bad news
a 2 excluded_region 5 7
"""
SPOKEN = "good morning buy soap sad news"


def test_what_an_output_says_in_an_excluded_region_does_not_count(write):
    words = tuple(Word(f" {word}", i, i + 1) for i, word in enumerate(SPOKEN.split()))
    found = Transcript((Segment(0, 6, SPOKEN, "A", words),), (Turn(0, 7, "A"),))
    assert rates(*write({"a.stm": EXCLUDING}, {"a.json": found})) == [1 / 4, 1 / 4, 0]


@pytest.mark.parametrize("name", ["a.txt", "a.json"])
def test_an_excluded_region_without_word_times(write, name):
    sides = write({"a.stm": EXCLUDING}, {name: Transcript((Segment(0, 6, SPOKEN),))})
    with pytest.warns(AuricleWarning, match="no word times"):
        assert rates(*sides)[0] == 1 / 4


def test_an_rttms_unscored_region(write):
    true = RTTM + "NOSCORE call 1 8 3 <NA> <NA> <NA> <NA> <NA>"
    assert rates(*write({"call.rttm": true}, {"call.json": FOUND}))[2] == 0


def test_subfolders_pair_by_their_paths(write):
    clutter = dict.fromkeys([".auricle/x.json", ".batch-settings", "failures.jsonl"], "{}")
    true, found = write(
        {"mon/call.txt": "red car", "tue/call.txt": "blue bus", "mon/~$call.txt": "\0"},
        {"mon/call.json": said("red car"), "tue/call.json": said("blue car"), **clutter},
    )
    assert list(json.loads(evaluate(true, found, "--json"))["recordings"]) == [
        "mon/call",
        "tue/call",
    ]
    assert rates(true, found)[0] == 1 / 4
    assert rates(true, found / "tue" / "call.json")[0] == 1 / 2


def test_outputs_inside_the_references_folder_are_no_references(write):
    true, _ = write({"a.txt": "red car", "out/a.json": said("red bus")}, {})
    assert rates(true, true / "out")[0] == 1 / 2


def test_file_ids_pair_with_names_that_hold_spaces_or_are_stored_otherwise(write):
    every = RTTM.replace("call", "mon/my_call") + RTTM.replace("call", "Café")
    true, found = write(
        {"all.rttm": every, "mon/my call.txt": "how are you", "all.stm": STM.replace("call", "x")},
        dict.fromkeys(
            ["mon/my call.json", "x.json", unicodedata.normalize("NFD", "café.json")], FOUND
        ),
    )
    with pytest.warns(AuricleWarning, match="left out of the (cp)?WER"):
        each = json.loads(evaluate(true, found, "--json", "--collar", 0))["recordings"]
    assert {name: x["der"]["rate"] for name, x in each.items()} == pytest.approx(
        dict.fromkeys(["Café", "mon/my call", "x"], 0.3)
    )


@pytest.mark.parametrize("name", ["a.wav.txt", "mon/a.txt"])
def test_a_name_that_only_adds_a_suffix_or_folders_pairs_if_it_is_the_only_one(write, name):
    sides = write({"a.txt": "red car"}, {name: "red bus"})
    with pytest.warns(AuricleWarning, match="pair by part of their names"):
        assert rates(*sides)[0] == 1 / 2
    with pytest.raises(OptionError, match=r"a could be .*a\.mp3"):
        rates(*write({}, {"a.mp3.txt": "red car"}))


def test_another_folders_recording_is_no_output(write):
    sides = write({"a.txt": "red", "mon/b.txt": "car"}, {"a.txt": "red", "tue/b.txt": "car"})
    with pytest.warns(AuricleWarning) as caught:
        assert rates(*sides) == [1 / 2, None, None]
    assert [str(x.message).split()[-1] for x in caught] == ["mon/b", "tue/b"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"b.docx": "PK"}, "are left out; one is b.docx"),
        ({"a.uem": "a 1 0 1"}, "are left out; one is a.uem"),
        ({"a.json": said("red bus")}, r"other words; one is .*a\.txt"),
    ],
)
def test_a_file_that_does_not_count_is_named(write, more, message):
    with pytest.warns(AuricleWarning, match=message):
        evaluate(*write({"a.txt": "red car", **more}, {"a.txt": "red car"}))


def test_two_files_that_differ_on_one_recording_are_refused(write):
    every = RTTM + RTTM.replace("call", "other")
    sides = write({"all.rttm": every, "call.rttm": RTTM.replace("9", "8")}, {"call.json": FOUND})
    with pytest.raises(OptionError, match="differ on the recording call"):
        evaluate(*sides)


def test_an_empty_output_joins_only_the_scores_that_the_others_have(write):
    true = {"a.stm": "a 1 ann 0 9 red car", "b.stm": "b 1 ann 0 9 blue bus"}
    sides = write(true, {"a.json": said("red car"), "b.json": Transcript()})
    assert rates(*sides) == [1 / 2, None, None]


def test_words_without_a_speaker_count_in_the_cpwer(write):
    found = Transcript((Segment(0, 1, "red car", "A"), Segment(1, 2, "here")))
    assert rates(*write({"a.stm": "a 1 ann 0 2 red car here"}, {"a.json": found}))[1] == 2 / 3


def test_a_transcript_of_turns_alone_does_not_hide_the_text_beside_it(write):
    turns = Transcript(turns=(Turn(0, 9, "A"),))
    sides = write({"a.stm": "a 1 ann 0 9 red car"}, {"a.json": turns, "a.txt": "red car"})
    assert rates(*sides) == [0, None, 0]


def test_rich_text_is_refused(write):
    with pytest.raises(FormatError, match="save it as plain text"):
        evaluate(*write({"a.txt": r"{\rtf1\ansi red car}"}, {"a.txt": "red car"}))
