import csv
import html
import io
import re

import pytest
from pyannote.database.util import load_rttm

from auricle import Classification, Segment, Transcript, Turn, Word, formats
from auricle.errors import FormatError, OptionError
from auricle.formats import rttm_reader


def said(words, start, speaker, pace=0.3):
    timed = [
        Word(w, start + i * pace, start + (i + 1) * pace, 1, speaker) for i, w in enumerate(words)
    ]
    return Segment(start, timed[-1].end, "".join(words).strip(), speaker, tuple(timed))


CHAT = Transcript(
    (said([" Hello", " there."], 1, "Ann"), said([" Hi."], 3661.5, "Bo")),
    (Turn(0.9, 1.7, "Ann"), Turn(3661.4, 3662, "Bo")),
    "en",
    3663,
)
EXPECTED = {
    "txt": "[00:00:01] Ann: Hello there.\n[01:01:01] Bo: Hi.\n",
    "srt": "1\n00:00:01,000 --> 00:00:02,000\nAnn: Hello there.\n\n"
    "2\n01:01:01,500 --> 01:01:02,500\nBo: Hi.\n\n",
    "vtt": "WEBVTT\n\n00:00:01.000 --> 00:00:02.000\n<v Ann>Hello there.\n\n"
    "01:01:01.500 --> 01:01:02.500\n<v Bo>Hi.\n\n",
    "tsv": "start\tend\tspeaker\ttext\n1000\t1600\tAnn\tHello there.\n3661500\t3661800\tBo\tHi.\n",
    "rttm": "SPEAKER my_chat 1 0.900 0.800 <NA> <NA> Ann <NA> <NA>\n"
    "SPEAKER my_chat 1 3661.400 0.600 <NA> <NA> Bo <NA> <NA>\n",
}


@pytest.mark.parametrize("format", EXPECTED)
def test_each_format(format, tmp_path):
    formats.write(CHAT, tmp_path / f"my chat.{format}")
    assert (tmp_path / f"my chat.{format}").read_bytes().decode() == EXPECTED[format]


def test_empty_transcripts_are_valid():
    found = [formats.render(Transcript(), format) for format in EXPECTED]
    assert found == ["", "", "WEBVTT\n\n", "start\tend\tspeaker\ttext\n", ""]


def test_an_unknown_format_lists_the_known_ones(tmp_path):
    with pytest.raises(OptionError, match="txt, srt, vtt"):
        formats.write(CHAT, tmp_path / "chat.pdf")


def test_rttm_is_read_by_pyannote_and_by_us(tmp_path):
    formats.write(CHAT, tmp_path / "chat.rttm")
    assert load_rttm(tmp_path / "chat.rttm")["chat"].labels() == ["Ann", "Bo"]
    assert [turn.end for turn in rttm_reader.read(tmp_path / "chat.rttm")] == pytest.approx(
        [1.7, 3662]
    )
    (tmp_path / "chat.rttm").write_text("\nSPEAKER chat 1 soon\n")
    with pytest.raises(FormatError, match="line 2"):
        rttm_reader.read(tmp_path / "chat.rttm")


@pytest.mark.parametrize("text", ["<b>", "-->", "=1+1", "a\tb", "a\n\nb", '"a', "&amp;", "@x"])
def test_names_and_words_stay_text(text):
    transcript = Transcript((said([f" {text}"], 0, text), said([" ok"], 2, "other")), duration=9)
    shown = re.sub(r"\s+", " ", text)

    vtt = formats.render(transcript, "vtt")
    cue = re.fullmatch(r"<v ([^<>]*)>([^<>]*)", vtt.splitlines()[3])
    assert (html.unescape(cue[1]), html.unescape(cue[2]), vtt.count("-->")) == (shown, shown, 2)

    srt = formats.render(transcript, "srt")
    assert srt.splitlines()[2].replace("\u2060", "") == f"{shown}: {shown}"
    assert (srt.count("-->"), srt.count("<b>"), srt.count("\n\n")) == (2, 0, 2)

    _, row, _ = csv.reader(io.StringIO(formats.render(transcript, "tsv")), delimiter="\t")
    assert row[2:] == [f"'{shown}" if shown[0] in "=-@" else shown] * 2

    lines = formats.render(transcript, "rttm", text).splitlines()
    assert [len(line.split()) for line in lines] == [10, 10]
    assert len(formats.render(transcript, "txt").splitlines()) == 2


def test_subtitles_follow_text_that_was_edited():
    edited = Segment(1, 2, "Hullo there.", None, CHAT.segments[0].words)
    assert "Hullo there." in formats.render(Transcript((edited,)), "srt")


def test_emotion_is_shown_as_text_and_only_where_there_is_one():
    def segment(start, label, speaker="A"):
        return Segment(start, start + 1, "Hi.", speaker, (), Classification(label, {label: 1.0}))

    marked = Transcript(
        (segment(0, "sad"), segment(1, "sad"), segment(2, "=1\n"), segment(3, "sad", None))
    )
    assert formats.render(marked, "txt").splitlines() == [
        "[00:00:00] A (sad): Hi. Hi.",
        "[00:00:02] A (=1 ): Hi.",
        "(sad) Hi.",
    ]
    cells = [row.split("\t")[-1] for row in formats.render(marked, "tsv").splitlines()]
    assert cells == ["emotion", "sad", "sad", "'=1", "sad"]


def test_rttm_has_no_turn_without_length():
    parts = Segment(1, 1, "Oh", "A"), Segment(2, 2.0004, "Ah", "A"), Segment(3, 4, "Yes.", "B")
    assert [x.split()[3:5] for x in formats.render(Transcript(parts), "rttm").splitlines()] == [
        ["3.000", "1.000"]
    ]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("Ann", "מה שלומך?", "\u200f\u202b{}Ann: מה שלומך?\u202c"),
        ("Ann", "iPhone זה טוב.", "\u200f\u202b{}Ann:\u200f iPhone זה טוב.\u202c"),
        ("דנה", "5 apples?", "\u200e{}דנה:\u200e 5 apples?"),
    ],
)
def test_lines_are_marked_with_the_direction_of_their_text(name, text, line):
    transcript = Transcript((Segment(0, 2, text, name), Segment(3, 4, "Fine.", "Bo")))
    assert formats.render(transcript, "srt").splitlines()[2] == line.format("")
    assert formats.render(transcript, "txt").splitlines()[0] == line.format("[00:00:00] ")
    marked = f"\u200f\u202b{text}\u202c" if name == "Ann" else text
    assert formats.render(transcript, "vtt").splitlines()[3] == f"<v {name}>{marked}"
