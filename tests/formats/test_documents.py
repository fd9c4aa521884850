"""The formats for other programs, each opened by a reader that did not write it."""

import io
import zipfile

import mammoth
import pandas as pd
import parselmouth
import pytest
from markdown_it import MarkdownIt
from parselmouth.praat import call
from speach import elan

from auricle import Segment, Transcript, Turn, Word, editing, formats
from auricle.errors import OptionError
from tests.editing.made_up import talk
from tests.formats.talk import crosstalk

ODD = ['<b>"x" & y</b> *a* _b_ `c` [d](e) ~~f~~ #', "=1+1;-2", "1. one\ttwo\x00\uffff", "שלום עולם"]
CHAT = talk("Ann> Hello there.", "Ann> How are you?", "Bö> Fine.")


def test_word_has_a_paragraph_for_each_turn_in_its_own_styles():
    styles = """
        p[style-name='Transcript'] => p:fresh
        r[style-name='Timestamp'] => time
        r[style-name='Speaker'] =>
    """
    found = mammoth.convert_to_html(io.BytesIO(formats.encode(CHAT, "docx")), style_map=styles)
    assert (found.value, found.messages) == (
        "<p><time>[00:00:01] </time><strong>Ann:</strong> Hello there. How are you?</p>"
        "<p><time>[00:00:03] </time><strong>Bö:</strong> Fine.</p>",
        [],
    )


def test_word_without_times_and_with_any_text():
    content = formats.encode(
        talk(*(f"S{n}> {x}" for n, x in enumerate(ODD[1:]))), "docx", times=False
    )
    text = mammoth.extract_raw_text(io.BytesIO(content)).value
    assert text.split("\n\n")[:-1] == ["S0: =1+1;-2", "S1: 1. one two ", "S2: שלום עולם"]
    archive = zipfile.ZipFile(io.BytesIO(content))
    assert archive.read("word/document.xml").count(b"<w:bidi/>") == 1
    assert {entry.date_time for entry in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
    with pytest.raises(OptionError, match="not text"):
        formats.render(CHAT, "docx")


def test_markdown_keeps_text_as_text():
    segments = tuple(Segment(9 * n, 9 * n + 1, text) for n, text in enumerate([*ODD, "- a", "> b"]))
    parser = MarkdownIt("commonmark").enable(["strikethrough", "table"])
    blocks = parser.parse(formats.render(Transcript(segments), "md", "a_*b*", times=False))
    assert {x.type for x in blocks[3:]} == {"paragraph_open", "inline", "paragraph_close"}
    texts = [[(y.type, y.content) for y in x.children] for x in blocks if x.children]
    expected = ["a_*b*", *ODD[:2], "1. one two", ODD[3], "- a", "> b"]
    assert texts == [[("text", text)] for text in expected]
    assert "[00:00:03] <strong>Bö:</strong> Fine." in parser.render(formats.render(CHAT, "md"))


def test_csv_has_a_byte_order_mark_and_no_formula():
    content = formats.encode(talk("@Bö> =1+1;-2", 'Ann> He said "a, b"'), "csv")
    assert content.startswith(b"\xef\xbb\xbfstart,end,speaker,text\r\n")
    assert pd.read_csv(io.BytesIO(content)).to_numpy().tolist() == [
        [1.0, 1.4, "'@Bö", "'=1+1;'-2"],
        [1.5, 3.4, "Ann", 'He said "a, b"'],
    ]


def in_praat(path):
    grid, found = parselmouth.read(str(path)), {}
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        asks = "Get start time of interval", "Get end time of interval", "Get label of interval"
        count = call(grid, "Get number of intervals", tier)
        rows = (tuple(call(grid, ask, tier, n + 1) for ask in asks) for n in range(count))
        found[call(grid, "Get tier name", tier)] = [row for row in rows if row[2]]
    return found


def in_elan(path):
    return {x.ID: [(y.from_ts.sec, y.to_ts.sec, y.text) for y in x] for x in elan.read_eaf(path)}


@pytest.fixture(params=["eaf", "textgrid"])
def tiers(request, tmp_path):
    def written_and_read(transcript):
        formats.write(transcript, path := tmp_path / f"a.{request.param}")
        return {"eaf": in_elan, "textgrid": in_praat}[request.param](path)

    return written_and_read


def test_each_speaker_has_tiers_for_segments_words_and_turns(tiers):
    found = tiers(CHAT)
    assert list(found) == ["Ann", "Ann words", "Ann turns", "Bö", "Bö words", "Bö turns"]
    assert found["Ann"] == [(1, 1.9, "Hello there."), (2, 3.4, "How are you?")]
    assert found["Ann words"][:2] == [(1, 1.4, "Hello"), (1.5, 1.9, "there.")]


@pytest.mark.parametrize("seed", range(3))
def test_people_who_talk_at_once_keep_every_word_and_their_times(tiers, seed):
    before = crosstalk(seed)
    found = tiers(before)
    for speaker in before.speakers:
        own = [(x.start, x.end, x.text) for x in before.segments if x.speaker == speaker]
        assert found[speaker] == [(round(a, 3), round(b, 3), text) for a, b, text in own]
    assert sum(len(x) for name, x in found.items() if "words" in name) == len(before.words)


def test_odd_transcripts_fit_on_tiers(tiers):
    words = Word(" a", 1, 1), Word(" b", 1, 1)
    found = tiers(Transcript((Segment(0, 5, ODD[0]), Segment(1, 1, "a b", None, words))))
    assert found == {
        "speech": [(0, 5, ODD[0])],
        "speech 2": [(1, 1.002, "a b")],
        "speech 2 words": [(1, 1.001, "a"), (1.001, 1.002, "b")],
    }
    assert tiers(Transcript()) == {"speech": []}
    assert tiers(Transcript(turns=(Turn(1, 2, 'A "x"'),))) == {'A "x"': [(1, 2, 'A "x"')]}


def test_elan_finds_the_recording_or_its_bleeped_copy(tmp_path):
    audio, path = tmp_path / "rec" / "my Anna.mp4", tmp_path / "out" / "a.eaf"
    formats.write(CHAT, path, audio=audio)
    found = elan.read_eaf(path)
    assert (found.media_url, found.relative_media_url) == (f"file://{audio}", "../rec/my Anna.mp4")
    assert found["Ann words"].parent.ID == found["Ann"].participant == "Ann"
    formats.write(editing.redact(CHAT, "Anna"), path, audio=audio)
    assert elan.read_eaf(path).relative_media_url == "./a.wav"
    assert "Anna" not in path.read_text("utf-8")
