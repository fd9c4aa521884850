"""Whole tasks in each browser, against the real server."""

from dataclasses import replace

import pytest

from auricle import Segment, Transcript, Word
from auricle.audio.recording import read_audio
from auricle.formats import script_reader
from tests.app.driving import (
    App,
    button,
    caret_before,
    downloaded,
    lit_words,
    paragraphs,
    select,
    until,
    watched,
)
from tests.editing.made_up import talk
from tests.formats.fixtures import CHAT, NASTY
from tests.helpers import EXAMPLE, write_media

pytestmark = pytest.mark.slow


@pytest.fixture
def opened(browser, app):
    with watched(browser, (app.url,)) as new_page:

        def open_page(place=""):
            (page := new_page()).goto(f"{app.url}/#{place}")
            page.wait_for_selector(".sheet p" if place else ".options")
            return page

        yield open_page


def saved(page):
    page.wait_for_selector(".saved:text-is('Saved')")


def position(page):
    return int(page.get_by_role("slider").get_attribute("aria-valuenow"))


def test_from_a_recording_to_a_corrected_word_file(app, opened, tmp_path):
    page = opened()
    page.get_by_label("Number of speakers").select_option("2")
    until(lambda: app.api.get("settings").json()["settings"]["speakers"] == "2")
    (tmp_path / "notes.mp3").write_text("no sound")
    page.set_input_files("input[type=file]", [tmp_path / "notes.mp3", EXAMPLE])
    page.wait_for_selector("[role=alert]:has-text('not audio or video')")
    page.get_by_role("link", name="interview").click(timeout=120_000)
    page.get_by_label("Name of SPEAKER_01").fill("Zoë")
    page.keyboard.press("Enter")
    select(page, "garage")
    page.keyboard.type("shed")
    button(page, "Hear Zoë").click()
    page.wait_for_selector(".spoken")
    button(page, "Export").click()
    page.get_by_label("Names to hide").fill("bakery=[business]")
    page.wait_for_selector("text=replaced by '[business]'")
    (tmp_path / "a.docx").write_bytes(downloaded(page, button(page, "Download")))
    document = script_reader.read(tmp_path / "a.docx")
    assert document.speakers == ["SPEAKER_00", "Zoë"]
    assert "[business] got started" in document.text
    assert "a small shed with" in document.text

    button(page, "Close").click()
    page.get_by_role("link", name="Back to the library").click()
    page.get_by_label("Search all transcripts").fill("SHED")
    page.click("mark:text('shed')")
    until(lambda: 5 <= position(page) <= 8)


def test_editing_by_the_keyboard_alone(app, opened):
    words = [replace(x, probability=0.2) if x.word == " tea" else x for x in CHAT.segments[2].words]
    segments = (
        *CHAT.segments[:2],
        replace(CHAT.segments[2], words=tuple(words)),
        *CHAT.segments[3:],
    )
    page = opened(id := app.imported(replace(CHAT, segments=segments)))
    keys = page.keyboard
    keys.press("Control+d")
    keys.type("ty")
    for key in ("ArrowLeft", "ArrowLeft", "Backspace"):
        keys.press(key, delay=50)
    caret_before(page, "and people")
    keys.press("Enter")
    select(page, "it was warm")
    keys.press("Control+k")
    page.get_by_label("A new speaker").fill("Di")
    keys.press("Enter")
    page.wait_for_selector("dialog", state="detached")
    caret_before(page, "Note:")
    keys.press("Backspace")
    assert paragraphs(page)[1:4] == [
        ["Bo", "We sold about forty loaves at the café,"],
        ["Bo", "and people kept on coming because"],
        ["Di", "it was warm. Note: that's a busy start!"],
    ]
    saved(page)
    found, shown = app.transcript(id), paragraphs(page)
    kept = {(x.word, x.start, x.end) for x in CHAT.words} - {
        (x.word, x.start, x.end) for x in found.words
    }
    assert ({word for word, *_ in kept}, found.warnings) == ({" for", " tea"}, ())
    assert paragraphs(opened(id)) == shown
    page.bring_to_front()
    for _ in range(3):
        keys.press("Control+z")
    assert paragraphs(page)[1][1].endswith("café, and people kept on coming because it was warm.")


def test_replacing_all_is_one_step_and_the_first_version_comes_back(app, opened):
    page = opened(id := app.imported(CHAT))
    button(page, "Find and replace").click()
    page.get_by_label("Find", exact=True).fill("WAS")
    page.get_by_label("Replace with").fill("is $&")
    button(page, "Replace all").click()
    until(lambda: app.transcript(id).text.count("is $&") == 2)
    button(page, "Undo").click()
    until(lambda: app.transcript(id) == CHAT)
    page.get_by_label("Merge Cy into").select_option("Ann")
    until(lambda: app.transcript(id).speakers == ["Ann", "Bo"])
    button(page, "Versions").click()
    button(page, "Restore: As it was imported").click()
    page.wait_for_selector("p[data-speaker=Cy]")
    assert app.transcript(id) == CHAT


def test_no_edit_is_lost_with_the_server_and_then_the_tab(app, opened):
    page = opened(id := app.imported(CHAT))
    app.kill()
    caret_before(page, "loaves")
    page.keyboard.type("fresh ")
    page.wait_for_selector("text=Your edits are kept in this browser")
    app.start()
    saved(page)
    assert "fresh loaves" in app.transcript(id).text
    app.kill()
    page.keyboard.type("brown ")
    page.wait_for_selector("text=Not saved")
    page.close()
    app.start()
    opened()
    until(lambda: "fresh brown loaves" in app.transcript(id).text)


def test_of_two_windows_neither_overwrites_the_other(app, opened):
    page = opened(id := app.imported(CHAT))
    app.kill()
    caret_before(page, "loaves")
    page.keyboard.type("fresh ")
    page.wait_for_selector("text=Not saved")
    other = App(app.folder).start()  # At another address, which this page cannot reach.
    base = other.recording(id)["revision"]
    other.api.post(
        f"recordings/{id}/changes",
        json={"base": base, "revision": "b", "start": 0, "count": 1, "segments": []},
    )
    other.kill()
    app.start()
    page.wait_for_selector("text=changed in another window, whose text you see now")
    assert (paragraphs(page)[0][1], "fresh" in app.transcript(id).text) == (
        "I went home. I slept.",
        False,
    )
    button(page, "Use mine instead").click()
    page.wait_for_selector(".sheet :text('fresh')")
    assert len(app.api.get(f"recordings/{id}/versions").json()) == 3


def test_a_video_that_no_browser_plays_has_sound_and_a_picture(app, opened, tmp_path):
    video = write_media(
        tmp_path / "a.avi", read_audio(EXAMPLE), "mp2", 48_000, container="avi", picture="video"
    )
    page = opened(app.imported(replace(CHAT, duration=33), video))
    until(lambda: page.evaluate("document.querySelector('.picture img')?.naturalWidth"))
    caret_before(page, "loaves")
    page.keyboard.press("Control+Enter")
    assert lit_words(page) <= set(CHAT.text.partition("tea")[2].split())
    page.keyboard.press("Escape")
    page.wait_for_selector("[aria-label=Play]")
    stopped = position(page)
    page.keyboard.press("Control+j")
    until(lambda: position(page) == stopped - 3)


def test_deleting_and_undoing_with_names_that_stay_text(app, opened):
    id = app.imported(talk(f"Bo> {NASTY}"))
    app.api.post(f"recordings/{id}/title", json={"title": NASTY})
    page = opened()
    button(page, f"Delete {NASTY}").click()
    button(page, "Undo").click()
    button(page, f"Delete {NASTY}").click()
    page.click("summary")
    assert page.locator("img").count() == 1
    button(page, "Delete now").click()
    button(page, "Delete for good").click()
    until(lambda: app.api.get("recordings").json() == [])


def test_right_to_left_at_phone_width_and_every_control_has_a_name(app, opened):
    page = opened(app.imported(talk("דנה> iPhone זה טלפון טוב", "Bo> Yes.")))
    page.set_viewport_size({"width": 340, "height": 700})
    assert [p.get_attribute("dir") for p in page.locator(".sheet p").all()] == ["rtl", "ltr"]
    for name in ("Speakers and help", "Find and replace", "Export"):
        button(page, name).click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
    unnamed = """[...document.querySelectorAll('button, a, input, select, textarea, [role=slider]')]
        .filter(x => !(x.ariaLabel || x.labels?.length || x.textContent.trim())).length"""
    assert page.evaluate(unnamed) == 0


def test_an_input_method_composes_while_the_sound_plays(app, opened, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium lets a test act as an input method")
    words = Word("今日は", 0, 1), Word("天気", 1, 9)
    page = opened(
        id := app.imported(Transcript((Segment(0, 9, "今日は天気", None, words),)), EXAMPLE)
    )
    caret_before(page, "天気")
    page.keyboard.press("Escape")
    devtools = page.context.new_cdp_session(page)
    for text in ("よ", "よい"):
        devtools.send(
            "Input.imeSetComposition",
            {"text": text, "selectionStart": len(text), "selectionEnd": len(text)},
        )
        page.wait_for_timeout(700)
    devtools.send("Input.insertText", {"text": "良い"})
    until(lambda: app.transcript(id).text == "今日は良い天気")
