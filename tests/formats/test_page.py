import io
import re
from dataclasses import replace

import numpy as np
import pytest

from auricle import Classification, Segment, Transcript, Turn, Word, formats
from auricle.audio.recording import read_audio
from auricle.audio.writing import small_mp3
from tests.formats.talk import crosstalk
from tests.helpers import EXAMPLE

pytestmark = pytest.mark.slow  # It drives a browser.
NASTY = "</script><img src=x onerror=alert(1)>{{audio}}&amp;-->"
CLOCK = r"00:(\d\d):(\d\d)[.,](\d{3})"


def said(start, text, speaker, emotion=None):
    texts = re.findall(r" ?\S+", f" {text}")
    words = [Word(x, start + n / 2, start + n / 2 + 0.4, 0.9, speaker) for n, x in enumerate(texts)]
    return Segment(start, words[-1].end, text, speaker, tuple(words), emotion)


def talk(*segments, duration=34.0):
    turns = tuple(Turn(x.start, x.end, x.speaker) for x in segments)
    return Transcript(segments, turns, "en", duration)


TALK = talk(
    said(1, "Thanks for coming in today.", "Ann", Classification("happy", {"happy": 1.0})),
    said(5, "We sold about for tea loaves at the café.", "Bo"),
    said(20, "That is a busy start for a café.", "Cy"),
)


@pytest.fixture
def opened(browser, tmp_path):
    pages, faults = [], []

    def open_page(transcript=TALK, name="talk", audio=None, **settings):
        path = tmp_path / "page.html"
        path.write_text(formats.render(transcript, "html", name, audio=audio), "utf-8")
        pages.append(page := browser.new_page(**settings))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on(
            "request", lambda x: x.url.startswith(("file:", "blob:", "data:")) or faults.append(x)
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


def downloaded(page, format):
    with page.expect_download() as download:
        page.click(f"[data-format={format}]")
    text = download.value.path().read_text("utf-8")
    return Transcript.from_json(text) if format == "json" else text


def seconds(subtitles):
    return [60 * int(x) + float(f"{y}.{z}") for x, y, z in re.findall(CLOCK, subtitles)]


def now(page):
    return page.evaluate("document.querySelector('audio').currentTime")


def test_the_pages_audio_keeps_the_recordings_time():
    original, coded = read_audio(EXAMPLE), read_audio(io.BytesIO(small_mp3(EXAMPLE)))
    assert len(coded) == len(original)
    assert np.corrcoef(original, coded)[0, 1] > 0.95
    assert small_mp3(np.zeros(0, np.float32)) == b""


def test_words_seek_and_light_up_and_the_timeline_seeks(opened):
    page = opened(audio=EXAMPLE)
    page.click("text=busy")
    assert now(page) == pytest.approx(21.5)
    assert page.inner_text(".now") == " busy"
    page.keyboard.press("Space")
    page.wait_for_selector(".now:text('start')")
    page.keyboard.press("Space")
    page.click("#timeline")
    assert now(page) == pytest.approx(17, abs=0.1)
    assert page.locator(".share").all_inner_texts() == ["22% · 00:02", "41% · 00:04", "36% · 00:03"]
    assert page.inner_text(".emotion") == "happy"


THAI = "ถนนในเมืองมีรถติดมาก" * 9
SCRIPTS = talk(
    said(1, "מה שלומך?", "Ann"),
    said(3, "iPhone זה טלפון טוב מאוד, אבל הוא יקר מדי בשבילי השנה.", "Bo"),
    said(9, "5 apples?", "דנה"),
    Segment(10, 19, THAI, "Bo"),
    Segment(
        20, 38, THAI, "Bo", tuple(Word(x, 20 + n / 10, 20.1 + n / 10) for n, x in enumerate(THAI))
    ),
    Segment(40, 49, "今日は「いい天気」なので、コーヒーを飲みます。" * 3, "Ann"),
    said(50, "Hello there.", "a speaker with a name that goes on and on and on"),
    duration=60.0,
)


@pytest.mark.parametrize(
    "transcript", [replace(TALK, warnings=("cut short",)), SCRIPTS, crosstalk(0, ["A", "B", "C"])]
)
def test_with_no_corrections_the_downloads_are_the_commands(opened, transcript):
    page = opened(transcript)
    assert downloaded(page, "json") == transcript
    assert all(warning in page.inner_text("#warnings") for warning in transcript.warnings)
    for format in ("txt", "srt", "vtt"):
        ours, theirs = formats.render(transcript, format), downloaded(page, format)
        assert re.sub(CLOCK, "", theirs) == re.sub(CLOCK, "", ours)
        assert seconds(theirs) == pytest.approx(
            seconds(ours), abs=0.25 if transcript is SCRIPTS else 0.002
        )


def test_a_right_to_left_line_starts_on_the_right_with_its_name(opened):
    page = opened(SCRIPTS)
    for line in page.locator(".line").all()[:2]:
        name, first, last = (
            line.locator(part).bounding_box() for part in ("bdi", "span >> nth=0", "span >> nth=-1")
        )
        assert last["x"] < first["x"] < name["x"]


def test_corrections_by_keyboard_alone(opened):
    page = opened(audio=EXAMPLE)
    keys = page.keyboard
    keys.press("/")
    keys.type("the CAFE")
    assert page.locator(".match").all_inner_texts() == [" the", " café."]
    keys.press("Enter")
    assert now(page) == pytest.approx(8.5)
    for key in ("Escape", "e", "Control+a"):
        keys.press(key)
    keys.type("We sold about forty loaves at the new café.")
    for key in (
        "Enter",
        "ArrowDown",
        "e",
        "Control+a",
        "Delete",
        "Enter",
        "Control+z",
        "ArrowLeft",
    ):
        keys.press(key)
    assert now(page) == pytest.approx(3.5)
    first, fixed, last = downloaded(page, "json").segments
    assert (first, last) == (TALK.segments[0], TALK.segments[2])
    assert (
        "".join(word.word for word in fixed.words) == " We sold about forty loaves at the new café."
    )
    assert fixed.words[3] == Word(" forty", 6.5, 7.4, 1.0, "Bo")
    assert fixed.words[4] == TALK.segments[1].words[5]
    assert (fixed.words[7].start, fixed.words[7].end) == (8.9, 9.0)


def test_renaming_merging_and_moving_a_line(opened):
    page = opened()
    page.fill("[aria-label='Name of Ann']", "Dr. Ö")
    page.keyboard.press("Enter")
    page.select_option("[aria-label='Merge Cy into']", "Dr. Ö")
    page.wait_for_selector("[aria-label='Name of Cy']", state="detached")
    merged = downloaded(page, "json")
    assert merged.speakers == ["Dr. Ö", "Bo"]
    assert [word.speaker for word in merged.words] == ["Dr. Ö"] * 5 + ["Bo"] * 9 + ["Dr. Ö"] * 8
    page.dblclick("text=busy")
    page.select_option("form select", "Bo")
    page.click("text=Save")
    assert [turn.speaker for turn in downloaded(page, "json").turns] == ["Dr. Ö", "Bo", "Bo"]
    assert downloaded(page, "srt").count("Bo: ") == 1


def test_text_stays_text_and_subtitles_keep_their_limits(opened):
    long = Segment(9, 30, "日本語の字幕です。" * 12 + "x" * 100, "Bo")
    page = opened(transcript := talk(said(1, NASTY, NASTY), long), NASTY)
    assert page.locator("img").count() == 0
    assert page.inner_text("h1") == page.inner_text(".who") == NASTY
    assert downloaded(page, "json") == transcript
    vtt = downloaded(page, "vtt")
    assert "<img" not in downloaded(page, "srt") + vtt
    cues = [cue.splitlines()[1:] for cue in vtt.strip().split("\n\n") if "<v Bo>" in cue]
    assert "".join(line for cue in cues for line in cue).replace("<v Bo>", "") == long.text
    assert all(len(cue) <= 2 and len(cue[-1].removeprefix("<v Bo>")) <= 42 for cue in cues)


def test_three_hours_on_a_narrow_dark_screen(opened):
    lines = [
        said(6 * n, f"line {n} " + "word " * 9 + "end.", f"S{n // 3 % 4}") for n in range(1800)
    ]
    screen = {"viewport": {"width": 340, "height": 700}, "color_scheme": "dark"}
    page = opened(talk(*lines, duration=10_800), **screen)
    page.fill("#search", "line 1799")
    page.keyboard.press("Enter")
    page.wait_for_function("document.querySelector('.chosen').getBoundingClientRect().bottom < 700")
    assert page.get_attribute("#timeline", "aria-valuetext") == "02:59:54"
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(22, 24, 28)"
    assert downloaded(page, "srt").count(" --> ") == 1800


def test_without_speech_speakers_or_audio(opened):
    assert "No speech" in opened(Transcript()).inner_text("#status")
    page = opened(Transcript((replace(TALK.segments[0], speaker=None, words=()),), duration=30))
    page.set_input_files("#choose input", EXAMPLE)
    page.click("text=coming")
    assert 1 < now(page) < 3
