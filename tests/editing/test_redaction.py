import base64
import io
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from auricle import Segment, Transcript, editing, formats
from auricle.audio.recording import read_audio
from auricle.editing.edits import Edits
from auricle.editing.redaction import EARLY_SECONDS, LATE_SECONDS, Redactor
from auricle.errors import OptionError
from tests.editing.made_up import agrees, talk, times
from tests.helpers import RATE


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("José García", "JOSE GARCIA, jose\u0301 garcía.", "X, X."),
        ("Anna", "Anna's, Anna’s, Annas, (anna) and d'Anna", "X's, X’s, Xs, (X) and d'X"),
        ("Müller", "Mueller, Muller und MÜLLER-Lee", "X, X und X-Lee"),
        ("Mueller", "Herr Müller", "Herr X"),
        ("Strauß", "Strauss", "X"),
        ("Łukasz Søren", "Lukasz Soren", "X"),
        ("Mary Ann", "Mary-Ann, Maryann or Mary,\nAnn", "X, X or X"),
        ("O'Brien", "O’Brien, OBrien", "X, X"),
        ("Meier", "Mei\u00adер Mei-\ner Mei\u00ader", "Mei\u00adер X X"),
        ("Ann", "An annual plan, and Anna", "An annual plan, and Anna"),
        ("Isa", "It is a pity", "It is a pity"),
        ("555 1234", "Call 555-1234.", "Call X."),
        ("王伟", "我叫王伟很高兴", "我叫X很高兴"),
        ("김민수", "김민수는 학생", "X는 학생"),
        ("Иван", "ИВАН пришёл", "X пришёл"),
    ],
)
def test_a_name_is_found_however_it_is_written(name, text, expected):
    found = editing.redact(talk(f"Bo> {text}"), {name: "X"})
    assert found.text == expected
    assert agrees(found)


def test_a_name_is_found_across_segments_and_across_an_interjection():
    before = talk("Bo> I met Anna", "Cy> yes", "Bo> Meier there. Anna", "Cy> Meier.")
    found = editing.redact(before, "Anna Meier")
    assert [x.text for x in found.segments] == ["I met [redacted]", "yes", "there. [redacted]"]
    assert times(found)["met"] == times(before)["met"]
    for word in before.words:
        hidden = any(a <= word.start and word.end <= b for a, b in found.redacted)
        assert hidden or word.word.strip(" .") not in ("Anna", "Meier")


def test_the_report_names_what_went_and_what_is_near():
    notes = []
    before = talk(
        "Anna Meier and ANNA MEIER met Meyer at the Meierhof.", "Then Anna and a man left."
    )
    found = editing.redact(before, {"Anna Meier": "P1", "Zoe": None}, report=notes.append)
    assert notes[0].startswith("redacting 'Anna Meier': replaced by 'P1': 'Anna Meier' (1), 'ANNA")
    assert re.findall(r"'(\w+)' \(at", notes[0]) == ["Anna", "Meyer", "Meierhof"]
    assert notes[1] == "redacting 'Zoe': not found"
    assert not found.warnings


def readable(content):
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    return content.decode(errors="replace").lower()


@pytest.mark.parametrize("format", formats.FORMATS)
def test_the_name_is_in_no_output(format):
    before = talk(
        "Ida Quirke> I am Ida Quirke.", "Tom_Quirke> So is Quirke's son.", "SPEAKER_00> Oh."
    )
    before = replace(
        before,
        warnings=("no new speaker is plainly Ida Quirke",),
        models={"words": ("quirke-tuned",)},
    )
    found = editing.redact(before, "quirke")
    assert found.speakers == ["SPEAKER_01", "SPEAKER_02", "SPEAKER_00"]
    assert "quirke" in readable(formats.encode(before, format))
    assert "quirke" not in readable(formats.encode(found, format))


@pytest.mark.parametrize(
    ("stem", "shown"),
    [
        ("2024_AnnaMeier", "redacted"),
        ("meier-2", "redacted"),
        ("withBo", "redacted"),
        ("robot", "robot"),
    ],
)
def test_a_files_name_shows_no_name(stem, shown):
    assert Redactor(["Anna Meier", "Bo"]).file_name(stem) == shown


def test_the_page_of_a_saved_redaction_has_a_tone_for_the_name(tmp_path):
    found = editing.redact(talk("one two Anna four five six"), "Anna")
    assert found.redacted == ((round(2 - EARLY_SECONDS, 3), round(2.4 + LATE_SECONDS, 3)),)
    found.save(tmp_path / "a.json")
    hum = 0.3 * np.sin(2 * np.pi * 300 * np.arange(5 * RATE) / RATE).astype("f4")
    page = formats.render(Transcript.load(tmp_path / "a.json"), "html", audio=hum)
    mp3 = base64.b64decode(re.search(r'id="sound"[^>]*>([^<]*)', page)[1])
    heard = read_audio(io.BytesIO(mp3))

    def level(start, hertz):
        return abs(np.fft.rfft(heard[int(start * RATE) :][: RATE // 2]))[hertz // 2] / (RATE / 4)

    assert level(1, 300) > 0.25 < level(3, 300)
    assert level(1.95, 300) < 0.001 < 0.03 < level(1.95, 1000)


def test_what_has_no_word_times_or_was_never_transcribed_is_hidden_whole():
    cue = Transcript((Segment(20, 24, "Hello Anna, come in"),), duration=60, part=(10, 30))
    first, said, rest = editing.redact(cue, "Anna").redacted
    assert (first, rest[0]) == ((0, 10), 30)
    assert said[0] < 20 < 24 < said[1] < 60 < rest[1]


def test_other_edits_neither_bring_a_name_back_nor_hide_where_it_is_said():
    options = {
        "clean": True,
        "replace": {"Ana": "Anna", "Anna Lee": "she"},
        "redact": {"Anna": None},
    }
    before = talk("Ana came. One two three four, Anna Lee left.")
    found = Edits(options).applied(before, print)
    assert found.text == "[redacted] came. One two three four, she left."
    assert [a < 1 < b or a < 4 < b for a, b in found.redacted] == [True, True]


@pytest.mark.parametrize(
    ("names", "cause"), [("?!", "no letter"), ({"Ann": "Ann B"}, "holds 'Ann'")]
)
def test_what_cannot_be_redacted_is_refused(names, cause):
    with pytest.raises(OptionError, match=cause):
        editing.redact(Transcript(), names)
