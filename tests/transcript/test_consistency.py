import json
import warnings
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle import AuricleWarning, Segment, Transcript, Turn, Word, formats
from auricle.base.text import split_words

A, B = "SPEAKER_00", "SPEAKER_01"


def said(start, text, speaker):
    texts = split_words(f" {text}")
    words = [
        Word(x, start + n / 2, start + n / 2 + 0.25, 0.9, speaker) for n, x in enumerate(texts)
    ]
    return Segment(start, words[-1].end, text, speaker, tuple(words))


TALK = Transcript(
    (
        said(1, "We sold for tea loaves.", A),
        said(2, "Wow.", B),
        said(4, "My code is secret.", A),
        said(8, "That is a lot.", B),
    ),
    (Turn(0.9, 6, A), Turn(1.9, 2.2, B), Turn(7.9, 10, B), Turn(12, 13, B)),
    "en",
    14,
)


def loaded(edit, transcript=TALK, warning=None):
    content = json.loads(transcript.to_json())
    edit(content)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", AuricleWarning)
        found = Transcript.from_json(json.dumps(content))
        assert Transcript.from_json(found.to_json()) == found
    assert [str(x.message) for x in caught] == list(found.warnings)
    assert [warning in x for x in found.warnings] == ([True] if warning else [])
    return found


def renaming(names, *places):
    def edit(content):
        words = [word for segment in content["segments"] for word in segment["words"]]
        for place in places:
            for part in words if place == "words" else content[place]:
                part["speaker"] = names.get(part["speaker"], part["speaker"])

    return edit


def everywhere(transcript):
    return "".join(formats.render(transcript, name) for name in formats.FORMATS if name != "docx")


@pytest.mark.parametrize("names", [{A: "Ann"}, {A: "Ann", B: "Bo"}, {A: B, B: A}, {A: B, B: "Bo"}])
def test_a_rename_in_the_segments_shows_everywhere(names):
    expected = loaded(renaming(names, "segments", "words", "turns"))
    assert loaded(renaming(names, "segments")) == expected
    passed_on = "now follows them" if B in names.values() else None
    with_turns = loaded(renaming(names, "segments", "turns"), warning=passed_on)
    assert replace(with_turns, warnings=()) == expected
    assert expected.turns == tuple(
        replace(x, speaker=names.get(x.speaker, x.speaker)) for x in TALK.turns
    )


def test_segments_without_words_are_matched_to_their_turns_by_time():
    bare = replace(TALK, segments=tuple(replace(x, words=()) for x in TALK.segments))
    found = loaded(renaming({A: "Ann", B: "Bo"}, "segments"), bare)
    assert [turn.speaker for turn in found.turns] == ["Ann", "Bo", "Bo", "Bo"]


@pytest.mark.parametrize("name", [A, None])
def test_a_name_that_was_taken_out_does_not_linger(name):
    named = loaded(renaming({A: "Zelda"}, "segments"))
    assert "Zelda" not in everywhere(loaded(renaming({"Zelda": name}, "segments"), named))


def test_merged_speakers_have_one_line_of_turns():
    found = loaded(renaming({B: A}, "segments"))
    assert found.turns == (Turn(0.9, 6, A), Turn(7.9, 10, A), Turn(12, 13, A))
    assert B not in everywhere(found)


def test_one_segment_takes_its_part_of_a_turn_along():
    found = loaded(lambda content: content["segments"][2].update(speaker="Cy"))
    assert found.turns == (
        Turn(0.9, 3.625, A),
        TALK.turns[1],
        Turn(3.625, 6, "Cy"),
        *TALK.turns[2:],
    )
    assert {word.speaker for word in found.segments[2].words} == {"Cy"}


@pytest.mark.parametrize("place", ["words", "turns"])
def test_a_name_given_elsewhere_reaches_the_segments(place):
    found = loaded(renaming({A: "Ann"}, place), warning="was given to their segments")
    assert replace(found, warnings=()) == loaded(renaming({A: "Ann"}, "segments"))


def test_words_given_to_another_speaker_become_a_segment():
    found = loaded(lambda content: content["segments"][3]["words"][3].update(speaker=A))
    assert [(x.text, x.speaker) for x in found.segments[3:]] == [("That is a", B), ("lot.", A)]
    assert Turn(9.375, 10, A) in found.turns


def test_changed_text_shows_everywhere_and_the_other_words_keep_their_times():
    def edit(content):
        content["segments"][0]["text"] = "we sold forty loaves today!"
        content["segments"][0]["end"] = 3.75
        content["segments"][2]["text"] = "My code is."

    found, old = loaded(edit), TALK.segments[0].words
    assert found.segments[0].words == (
        replace(old[0], word=" we"),
        old[1],
        Word(" forty", 2, 2.75, 1, A),
        replace(old[4], word=" loaves"),
        Word(" today!", 3.25, 3.75, 1, A),
    )
    assert "secret" not in everywhere(found)
    assert found.turns == TALK.turns


def test_a_change_in_chinese_leaves_the_other_timed_tokens_alone():
    words = [Word(x, n, n + 1, 0.5) for n, x in enumerate(["今", "天", "天气", "很", "好。"])]
    transcript = Transcript((Segment(0, 5, "今天天气很好。", None, tuple(words)),))
    found = loaded(lambda content: content["segments"][0].update(text="今天天气不好。"), transcript)
    assert found.words[:3] == words[:3]
    assert ("".join(x.word for x in found.words[3:]), found.words[3].start) == ("不好。", 3)


@pytest.mark.parametrize(
    "edit", [lambda x: x["segments"].pop(2), lambda x: x["segments"][2].update(text="")]
)
def test_removed_text_does_not_linger(edit):
    assert "secret" not in everywhere(loaded(edit))


def test_an_edit_that_the_segments_overrule_is_reported():
    def in_words(content):
        content["segments"][2]["words"][1]["word"] = " coat"

    def in_text(content):
        content["text"] = content["text"].replace("code", "coat")

    assert loaded(in_words, warning="the first at 4.0 s").words[7].word == " code"
    assert loaded(in_text, warning="top-level text").segments == TALK.segments


def test_edits_from_python_and_moved_times():
    last = replace(TALK.segments[3], text="That is plenty.", speaker="Bo")
    found = replace(TALK, segments=(*TALK.segments[:3], last))
    assert found.words[-1] == Word(" plenty.", 9, 9.75, 1, "Bo")
    assert Turn(7.9, 10, "Bo") in found.turns
    later = Transcript((replace(TALK.segments[3], start=8.5, end=10.25),))
    assert [word.start for word in later.words] == [8.5, 9, 9.5, 10]


TEXTS = st.lists(st.sampled_from([" a", " A,", " bc", "d", " -", "天", "气。", " ß"]), max_size=8)


@given(TEXTS, TEXTS)
def test_words_always_spell_the_text_in_order(old, new):
    words = tuple(Word(text, n, n + 0.5) for n, text in enumerate(old))
    segment = Segment(0, 9, text := "".join(new).strip(), None, words)
    found = Transcript((segment,)).words
    assert not old or "".join(word.word for word in found).strip() == text
    times = [time for word in found for time in (word.start, word.end)]
    assert times == sorted(times)


NAMES = st.sampled_from([A, B, "Ann", "Bo"])


@pytest.mark.filterwarnings("ignore::auricle.AuricleWarning")
@given(st.lists(NAMES | st.none(), min_size=4, max_size=4), st.lists(NAMES, min_size=4, max_size=4))
def test_any_renaming_settles(of_segments, of_turns):
    found = Transcript(
        tuple(replace(x, speaker=y) for x, y in zip(TALK.segments, of_segments, strict=True)),
        tuple(replace(x, speaker=y) for x, y in zip(TALK.turns, of_turns, strict=True)),
    )
    assert replace(found) == found
    assert all(word.speaker == x.speaker for x in found.segments for word in x.words)
