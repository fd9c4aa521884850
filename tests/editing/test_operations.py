import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle import Segment, Transcript, editing
from auricle.editing.lists import read_list
from auricle.errors import FormatError, OptionError
from tests.editing.made_up import agrees, talk, times

CHAT = talk("Ann> Shall we go now?", "Bo> Not yet.", "Cy> I am ready.", "Ann> Fine.")


def speakers(transcript):
    return [segment.speaker for segment in transcript.segments]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({"Ann": "Host"}, ["Host", "Bo", "Cy", "Host"]),
        ({"Ann": "Bo", "Bo": "Ann"}, ["Bo", "Ann", "Cy", "Bo"]),
        ({"Cy": "Bo"}, ["Ann", "Bo", "Bo", "Ann"]),
        ({"Bo": "SPEAKER_07"}, ["Ann", "SPEAKER_07", "Cy", "Ann"]),
    ],
)
def test_speakers_are_renamed_swapped_and_merged(names, expected):
    found = editing.rename_speakers(CHAT, names)
    assert speakers(found) == [turn.speaker for turn in found.turns] == expected
    assert agrees(found)
    assert times(found) == times(CHAT)


def test_a_segment_is_split_given_away_and_joined_again():
    split = editing.split_segment(CHAT, 0, 2)
    assert [(x.text, x.start, x.end) for x in split.segments[:2]] == [
        ("Shall we", 1, 1.9),
        ("go now?", 2, 2.9),
    ]
    given_away = editing.assign_speaker(split, [1], "Di")
    assert [(x.start, x.end, x.speaker) for x in given_away.turns[:2]] == [
        (1, 1.95, "Ann"),
        (1.95, 2.9, "Di"),
    ]
    assert editing.join_segments(split, 0, 1) == CHAT
    assert editing.join_segments(given_away, 0, 1).speakers == CHAT.speakers


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9), st.integers(0, 9)), max_size=8))
def test_any_edits_keep_every_word_and_its_time(steps):
    found = CHAT
    for kind, first, second in steps:
        index = first % len(found.segments)
        if kind == 0 and (count := len(found.segments[index].words)) > 1:
            found = editing.split_segment(found, index, 1 + second % (count - 1))
        elif kind == 1 and index:
            found = editing.join_segments(found, second % index, index)
        else:
            found = editing.assign_speaker(found, [index], ["Ann", "Bo", "New"][second % 3])
        assert agrees(found)
    assert (found.text, times(found)) == (CHAT.text, times(CHAT))


def test_segments_without_word_times_get_none():
    cues = Transcript((Segment(0, 2, "one two"), Segment(2, 4, "three")))
    (whole,) = editing.join_segments(cues, 0, 1).segments
    assert whole == Segment(0, 4, "one two three")
    assert [x.words for x in editing.split_segment(cues, 0, 1).segments] == [()] * 3


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda: editing.rename_speakers(CHAT, {"Al": "X"}), "no speaker 'Al'.*Ann, Bo, Cy"),
        (lambda: editing.rename_speakers(CHAT, {"Bo": " "}), "1 to 100 characters"),
        (lambda: editing.assign_speaker(CHAT, [4], "Bo"), "no segment 4"),
        (lambda: editing.split_segment(CHAT, 1, 2), "has 2 words"),
        (lambda: editing.join_segments(CHAT, 2, 1), "does not come after"),
        (lambda: editing.replace_text(CHAT, {" ": "x"}), "is blank"),
    ],
)
def test_a_bad_edit_names_its_cause(edit, cause):
    with pytest.raises(OptionError, match=cause):
        edit()


@pytest.mark.parametrize(
    ("text", "replacements", "expected"),
    [
        ("We run Cooper Netties.", {"cooper netties": "Kubernetes"}, "We run Kubernetes."),
        ("Gonna go, gonna stay.", {"gonna": "going to"}, "Going to go, going to stay."),
        ("The US told us.", {"US": "U.S."}, "The U.S. told us."),
        (
            "A cat can't scatter cats, can it?",
            {"cat": "dog", "can": "may"},
            "A dog can't scatter cats, may it?",
        ),
        ("one two", {"one": "two", "two": "one"}, "two one"),
        ("New York, New", {"New": "Old", "New York": "NYC"}, "NYC, Old"),
        ("Use C++ or C.", {"C++": r"\1 $&"}, r"Use \1 $& or C."),
        ("It is fine, you know.", {"you know": ""}, "It is fine."),
        ("It’s Jose\u0301.", {"it's": "it is", "José": "Joe"}, "It is Joe."),
        ("我们今天学习历史", {"今天": "明天"}, "我们明天学习历史"),
    ],
)
def test_text_is_replaced_by_whole_words(text, replacements, expected):
    found = editing.replace_text(talk(f"Ann> {text}"), replacements)
    assert found.text == expected
    assert agrees(found)


def test_a_phrase_is_replaced_across_segments_and_the_rest_keeps_its_times():
    before, notes = talk("Ann> we like Cooper", "Ann> Netties a lot"), []
    found = editing.replace_text(before, {"cooper netties": "K8s", "zzz": "z"}, report=notes.append)
    assert [segment.text for segment in found.segments] == ["we like K8s", "a lot"]
    assert {x: times(found)[x] for x in ("like", "a")} == {
        x: times(before)[x] for x in ("like", "a")
    }
    assert notes == ["replacements made: 1; not found: 'zzz'"]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.txt", "café=Café Nord\n\n# a note\nx, y = z\n", "utf-8"),
        ("a.txt", "café -> Café Nord\r\n“x, y” => z", "utf-8-sig"),
        ("a.txt", "café\tCafé Nord\rx, y\tz\r", "utf-16"),
        ("a.csv", 'Old,New\r\ncafé,Café Nord\r\n,\r\n"x, y",z\r\n', "utf-8-sig"),
        ("a.csv", "cafe\u0301;Café\u00a0Nord;\nx, y;z;\n", "utf-8"),
        ("a.tsv", 'find\treplace\n"café"\t"Café Nord"\n"x, y"\t"z"\n', "utf-8"),
    ],
)
def test_a_list_is_read_as_people_save_it(name, text, encoding, tmp_path):
    (path := tmp_path / name).write_bytes(text.encode(encoding))
    assert read_list(path, needs_new=True) == {"café": "Café Nord", "x, y": "z"}


@pytest.mark.parametrize(
    ("text", "needs_new", "cause"),
    [
        ("a=b\nlonely\n", True, "line 2: it is not of the form"),
        ("a=b\na=c\n", True, "line 2: 'a' is listed before"),
        ("a\tb\tc\n", True, "more than two cells"),
        ("Anna, Tom\n", False, "line 1: it is unclear what its comma means"),
        ("x" * 300, False, "more than 200 characters"),
        (r"{\rtf1 Anna}", False, "rich text"),
    ],
)
def test_an_unclear_list_is_refused(text, needs_new, cause, tmp_path):
    (path := tmp_path / "a.txt").write_text(text)
    with pytest.raises(FormatError, match=cause):
        read_list(path, needs_new=needs_new)
