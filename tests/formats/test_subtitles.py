"""The options of subtitles, and reading them back."""

import io
import re
import warnings
from collections import Counter
from itertools import pairwise

import pysubs2
import pytest
import webvtt
from hypothesis import given
from hypothesis import strategies as st

from auricle import AuricleWarning, Segment, Transcript, formats
from auricle.errors import FormatError, OptionError
from tests.editing.made_up import talk
from tests.formats.talk import crosstalk

LONG = (
    "When we first opened the bakery in the old garage, nobody in the street believed that it "
    "would last the winter, but people kept on coming because the bread was always warm enough."
)


def shown(transcript, **options):
    """Each cue's seconds and lines, as a library reads them from SRT."""
    found = pysubs2.SSAFile.from_string(formats.render(transcript, "srt", **options), "srt")
    return [(x.start / 1000, x.end / 1000, x.plaintext.split("\n")) for x in found]


@given(st.integers(0, 99), st.integers(14, 60), st.integers(1, 4), st.booleans())
def test_lines_keep_to_their_width_and_count_and_hold_every_word(seed, width, count, named):
    before = crosstalk(seed)
    options = {"max_line_width": width, "max_line_count": count, "speaker_names": named}
    found = shown(before, **options)
    assert all(len(lines) <= count and max(map(len, lines)) <= width for *_, lines in found)
    assert all(first[1] <= second[0] for first, second in pairwise(found))
    said = Counter(" ".join(line for *_, lines in found for line in lines).split())
    assert not Counter(before.text.split()) - said
    captions = webvtt.from_buffer(io.StringIO(formats.render(before, "vtt", **options)))
    assert all(len(caption.lines) <= count for caption in captions)


def test_breaks_fall_at_clauses():
    first, *others = (lines for *_, lines in shown(talk(LONG)))
    assert " ".join(first) == "When we first opened the bakery in the old garage,"
    assert others == [
        ["nobody in the street believed", "that it would last the winter,"],
        ["but people kept on coming", "because the bread was always warm enough."],
    ]


@pytest.mark.parametrize("count", [1, 2])
def test_no_cue_is_a_lone_last_word(count):
    for width in range(20, 60, 3):
        for length in range(3, 30, 2):
            text = " ".join(LONG.split()[:length]).rstrip(",") + "."
            last = shown(talk(text, text), max_line_width=width, max_line_count=count)[-1]
            assert len(" ".join(last[2]).split()) > 1


def test_names_can_be_left_out():
    chat = talk("Ann> Shall we go now?", "Bo> I am not ready.")
    assert not re.search(
        "Ann|Bo", "".join(formats.render(chat, x, speaker_names=False) for x in ("srt", "vtt"))
    )


def test_a_reading_speed_is_met_in_the_pauses_and_the_misses_are_counted():
    text = "This is a rather long line to read."
    slow = Transcript((Segment(1, 2, text), Segment(6, 7, text)), duration=9.1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert [cue[:2] for cue in shown(slow, max_cps=10)] == [(1, 4.5), (5.6, 9.1)]
    with pytest.warns(AuricleWarning) as caught:
        found = shown(talk(LONG), max_cps=10.5)
    fast = sum(len("".join(lines)) / (end - start) > 10.5 for start, end, lines in found)
    assert str(caught[0].message).startswith(f"{fast} of {len(found)} cues are faster than 10.5")


@pytest.mark.parametrize(
    "options", [{"max_line_width": 5}, {"max_line_count": 0}, {"max_cps": "x"}]
)
def test_a_bad_option_is_refused(options):
    with pytest.raises(OptionError, match="max"):
        formats.render(Transcript(), "srt", **options)


@pytest.fixture
def read(tmp_path):
    def read(text, suffix="srt", encoding="utf-8"):
        (path := tmp_path / f"a.{suffix}").write_bytes(text.encode(encoding))
        return formats.read(path)

    return read


def by_speaker(transcript):
    return {
        name: " ".join(x.text for x in transcript.segments if x.speaker == name)
        for name in {segment.speaker for segment in transcript.segments}
    }


@pytest.mark.parametrize("format", ["srt", "vtt"])
@pytest.mark.parametrize(
    "before",
    [
        *map(crosstalk, range(4)),
        talk("Ann> Warning: a <b> {\\x} & c --> d", "Dr. Bo Lee> 42", "Ann> Note: - 5 more, \\N"),
        talk("Warning: it is hot.", "Note: so is this.", "Note: and this."),
        talk("דנה> מה שלומך?", "Bo> Fine."),
    ],
)
def test_our_own_subtitles_come_back_with_every_word_and_speaker(before, format, read):
    assert by_speaker(read(formats.render(before, format), format)) == by_speaker(before)


CLEAN = "1\n00:00:01,000 --> 00:00:02,500\nAnn: Café at\n9\n\n"
CLEAN += "2\n00:00:03,000 --> 00:00:04,000\nBo: Yes.\n"
AS_SAVED = [
    (CLEAN, "srt", "utf-8"),
    (CLEAN.replace("\n", "\r\n") + "\r\n\r\n", "SRT", "utf-8-sig"),
    (CLEAN.replace("\n", " \r"), "srt", "utf-16"),
    (CLEAN.replace("\n\n", "\n"), "srt", "utf-8"),
    (CLEAN.replace("at\n", "at\n\n"), "srt", "utf-8"),
    (
        CLEAN.replace("00:00:0", "0:00:0").replace(",500", ".5").replace(" --> ", "-->"),
        "srt",
        "utf-8",
    ),
    (
        CLEAN.replace("Café", '{\\an8}<i><font color="#fff">Café</font></i>').replace(
            ",500", ",500 X1:1"
        ),
        "srt",
        "utf-8",
    ),
    ("\n\n".join(reversed(CLEAN.split("\n\n"))), "srt", "utf-8"),
    (CLEAN.replace("Ann:", "- Ann:").replace("Bo:", "[Bo]:"), "srt", "utf-8"),
    ("WEBVTT\n\n" + CLEAN.replace(",", "."), "vtt", "utf-8"),
    (
        "WEBVTT - x\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE a\nb\n\n"
        "id/1-0\n00:01.000 --> 00:02.500 align:start\n"
        "<v.loud Ann><c.a>Caf&eacute;</c>&nbsp;at\n9</v>\n\n"
        "NOTE c\n\n00:03.000 --> 00:04.000\n<v Bo>Yes.\n",
        "vtt",
        "utf-8",
    ),
]


@pytest.mark.parametrize(("text", "suffix", "encoding"), AS_SAVED)
def test_subtitles_are_read_as_editors_save_them(text, suffix, encoding, read):
    expected = Segment(1, 2.5, "Café at 9", "Ann"), Segment(3, 4, "Yes.", "Bo")
    assert read(text, suffix, encoding).segments == expected


@pytest.mark.parametrize(
    "text", ["Warning: it is hot", "He said: no", "<inaudible> 3 < 4", "a --> b", "-5 degrees"]
)
def test_text_is_not_taken_for_a_name_or_for_markup(text, read):
    found = read(
        f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n\n2\n00:00:02,000 --> 00:00:03,000\nOh."
    )
    assert (found.text, found.speakers) == (f"{text} Oh.", [])


def test_rolling_captions_give_each_word_once(read):
    text = (
        "WEBVTT\n\n00:00.000 --> 00:02.000\n \none<00:00:01.000><c> two</c>\n\n"
        "00:02.000 --> 00:02.010\none two\n \n\n00:02.010 --> 00:04.000\none two\nthree\n"
    )
    assert read(text, "vtt").text == "one two three"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("00:00:03,000 -->", "00:00:3O,000 -->", "line 7: the times must be like"),
        ("--> 00:00:04,000", "00:00:04,000", "line 7: the times must be like"),
        ("--> 00:00:04,000", "-->", "line 7: the times must be like"),
        ("00:00:04,000", "00:00:02,000", "line 7: the cue ends before it starts"),
        ("00:00:03,000 --> 00:00:04,000\n", "", "line 7: a cue's number is not followed"),
        ("1\n00", "Hello\n\n1\n00", "line 1: text before"),
    ],
)
def test_a_malformed_cue_is_named(old, new, cause, read):
    with pytest.raises(FormatError, match=f"a.srt: {cause}"):
        read(CLEAN.replace(old, new))
