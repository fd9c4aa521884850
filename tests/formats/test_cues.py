import re
from collections import Counter
from itertools import accumulate, pairwise

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from auricle import Segment, Transcript, Word, formats
from auricle.base.text import without_direction_marks
from auricle.formats.cues import cues
from tests.formats.talk import crosstalk


def said(words, start, speaker, pace=0.3):
    timed = [
        Word(w, start + i * pace, start + (i + 1) * pace, 1, speaker) for i, w in enumerate(words)
    ]
    return Segment(start, timed[-1].end, "".join(words).strip(), speaker, tuple(timed))


WORDS = st.sampled_from(
    [" a", " Word,", " unforgettable.", " " + "x" * 45, "一", "二三", "あ。", " שלום"]
)
SEGMENTS = st.tuples(
    st.lists(WORDS, min_size=1, max_size=25),
    st.sampled_from(["A", "B", "a speaker with a name that goes on and on and on"]),
    st.sampled_from([0, 0.05, 0.4]),
)


@settings(max_examples=40, phases=[Phase.generate])
@given(st.lists(SEGMENTS, max_size=4), st.booleans())
def test_cues_are_readable_and_lose_nothing(parts, named):
    segments = []
    for words, speaker, pace in parts:
        segments.append(said(words, segments[-1].end if segments else 0, speaker, pace))
    found = cues(Transcript(tuple(segments)), named=named)
    assert all(max(map(len, cue.lines)) <= 42 for cue in found)
    assert all(1 <= len(cue.lines) <= max(2, len(cue.speakers)) for cue in found)
    assert all(0 <= cue.start <= cue.end - 0.5 for cue in found)
    assert all(first.end <= second.start for first, second in pairwise(found))
    spoken = "".join(segment.text for segment in segments).replace(" ", "")
    shown = "".join(line for cue in found for line in cue.lines).replace(" ", "")
    if named:
        assert Counter(spoken) <= Counter(shown)
    else:
        assert Counter(spoken) == Counter(without_direction_marks(shown).replace("-", ""))


def test_slow_speech_does_not_keep_a_cue_up_for_over_seven_seconds():
    found = cues(Transcript((said([" so"] * 20, 0, None, pace=1),)), named=False)
    assert max(cue.end - cue.start for cue in found) <= 7


def test_cues_break_at_punctuation():
    text = " When the oven is hot enough for the first loaves, we open the door and let people in."
    first, second = cues(Transcript((said(re.findall(r" \S+", text), 0, None),)), named=False)
    assert first.lines[-1].endswith("loaves,")
    assert second.lines == ("we open the door and let people in.",)


@pytest.mark.parametrize("timed", [True, False])
def test_no_spaces_are_added_to_japanese(timed):
    text = "今日は天気がいいので、" * 9
    segment = said(list(text), 0, "A", 0.1) if timed else Segment(0, 9.9, text, "A")
    transcript = Transcript((segment, Segment(10, 11, "はい。", "A")))
    lines = [line for cue in cues(transcript, named=False) for line in cue.lines]
    assert "".join(lines) == transcript.text == text + "はい。"
    assert max(map(len, lines)) <= 21


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("people", "named"), [(2, True), (2, False), (3, True)])
def test_where_people_talk_at_once_each_word_is_up_while_it_is_said(seed, people, named):
    transcript = crosstalk(seed, [f"SPEAKER_0{n}" for n in range(people)])
    found = cues(transcript, named=named)
    assert all(cue.end - cue.start >= 0.5 and len(cue.lines) <= people for cue in found)
    assert all(first.end <= second.start for first, second in pairwise(found))
    lines = [(line, cue) for cue in found for line in cue.lines]
    assert all(len(line) <= 42 and len(set(re.findall(r"w(.)_", line))) == 1 for line, _ in lines)
    shown = [(word, cue) for line, cue in lines for word in re.findall(r"w._\d+", line)]
    assert sorted(word for word, _ in shown) == sorted(x.word.strip() for x in transcript.words)
    cue_of = dict(shown)
    for word in transcript.words:
        cue = cue_of[word.word.strip()]
        assert min(word.end - cue.start, cue.end - word.start) > (0 if people == 2 else -0.1)


def test_two_at_once_share_a_cue_with_a_line_each():
    parts = said([" Shall", " we", " go?"], 1, "Ann"), said([" I", " think", " so."], 1.1, "Bo")
    transcript = Transcript(parts, duration=9)
    assert formats.render(transcript, "srt").splitlines()[2:4] == [
        "Ann: Shall we go?",
        "Bo: I think so.",
    ]
    assert formats.render(transcript, "vtt").splitlines()[3:5] == [
        "<v Ann>- Shall we go?</v>",
        "<v Bo>- I think so.</v>",
    ]


def test_a_short_reply_keeps_its_own_cue():
    words = [" One", " two", " three", " four."]
    parts = said(words, 0, "A"), said([" Yes."], 1.2, "B"), said(words, 1.5, "A")
    found = cues(Transcript(parts), named=False)
    assert [(cue.start, cue.speakers) for cue in found] == [
        (0, ("A",)),
        (1.099, ("B",)),
        (1.6, ("A",)),
    ]


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize(
    "sentence", ["ถนน|ใน|เมือง|มี|รถ|ติด|มาก", "ខ្ញុំ|ស្រឡាញ់|អ្នក", "我们|今天|学习|中国|历史|和|文化"]
)
def test_breaks_fall_between_words_in_scripts_without_spaces(sentence, timed):
    words = sentence.split("|") * 15
    text = "".join(words)
    segment = said(list(text), 0, None, 0.08) if timed else Segment(0, 25, text)
    lines = [line for cue in cues(Transcript((segment,)), named=False) for line in cue.lines]
    assert "".join(lines) == text
    assert set(accumulate(map(len, lines))) <= set(accumulate(map(len, words)))


def test_no_cue_ends_on_an_ordinal():
    text = "Das Büro in der großen Stadt bleibt wie in jedem Jahr am 24. Dezember den ganzen Tag zu"
    found = cues(
        Transcript((Segment(0, 6, text + " und öffnet dann"),), language="de"), named=False
    )
    assert not any(line.endswith("24.") for cue in found for line in cue.lines)
