import io
from dataclasses import replace

import numpy as np
import pytest

from auricle import Transcript, formats
from auricle.audio.playback import playback_copy
from auricle.audio.recording import read_audio
from tests.app.driving import button, caret_before, downloaded, lit_words, paragraphs, watched
from tests.editing.made_up import talk
from tests.formats import fixtures
from tests.helpers import EXAMPLE

slow = pytest.mark.slow  # It drives a browser.


def test_the_fixtures_of_the_pages_code_are_what_python_gives():
    assert fixtures.FILE.read_text("utf-8") == fixtures.content()


def test_the_pages_audio_keeps_the_recordings_time():
    original, copy = read_audio(EXAMPLE), playback_copy(EXAMPLE)
    coded = read_audio(io.BytesIO(copy.mp3))
    assert (len(coded), len(copy.peaks)) == (len(original), -(-len(original) // 800))
    assert np.corrcoef(original, coded)[0, 1] > 0.95
    assert playback_copy(np.zeros(0, np.float32)) == (b"", b"")


@pytest.fixture
def opened(browser, tmp_path):
    with watched(browser, ("file:",)) as new_page:

        def open_page(transcript=fixtures.CHAT, name="talk", audio=None, content=None):
            path = tmp_path / "page.html"
            path.write_bytes(content or formats.encode(transcript, "html", name, audio=audio))
            (page := new_page()).goto(path.as_uri())
            return page

        yield open_page


def exported(page, label):
    button(page, "Export").click()
    return downloaded(page, button(page, label))


@slow
def test_the_page_saves_itself_with_its_corrections_and_its_sound(opened):
    page = opened(audio=EXAMPLE)
    caret_before(page, "loaves")
    page.keyboard.type("</script> ")
    page.wait_for_selector("text=Not saved yet")
    again = opened(content=downloaded(page, button(page, "Save page")))
    assert "for tea </script> loaves" in paragraphs(again)[1][1]
    found = Transcript.from_json(exported(again, "Everything (JSON)"))
    assert set(found.words) > set(fixtures.CHAT.words)
    assert exported(again, "Subtitles (SRT)") == formats.encode(found, "srt")
    button(again, "Hear Cy").click()
    assert lit_words(again) <= {x.word.strip() for x in found.words if x.speaker == "Cy"}


@slow
def test_text_stays_text(opened):
    nasty = fixtures.NASTY.replace("> ", ">")
    page = opened(transcript := replace(talk(f"{nasty}> {nasty}"), warnings=(nasty,)), nasty)
    assert page.locator("img").count() == 0
    assert (page.inner_text("h1"), paragraphs(page)) == (nasty, [[nasty, nasty]])
    assert Transcript.from_json(exported(page, "Everything (JSON)")) == transcript


@slow
def test_without_speech_or_sound(opened):
    page = opened(Transcript())
    page.wait_for_selector("text=There are no words")
    page.set_input_files("input[type=file]", EXAMPLE)
    page.wait_for_selector("text=0:00 / 0:34")
