"""Running the real app, and using a page as a person would."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2

from auricle import Transcript


def until(condition, seconds=120):
    """Wait for `condition` to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)
    return found


class App:
    """`auricle app` in a process of its own, with the small model."""

    def __init__(self, folder):
        self.folder, self.url, self.process = folder, None, None

    def start(self, *options, **popen):
        port = self.url.rpartition(":")[2] if self.url else "0"
        command = ["-m", "auricle", "app", "--library", self.folder, "--no-browser", "--port", port]
        self.process = subprocess.Popen(
            [sys.executable, *map(str, command), *options],
            stderr=subprocess.PIPE,
            text=True,
            **popen,
        )
        self.url = re.search(r"http://\S+", self.process.stderr.readline())[0]
        self.api = httpx2.Client(base_url=f"{self.url}/api/", timeout=120, trust_env=False)
        self.api.put("settings", json={"model": "base"})
        return self

    def kill(self):
        self.process.kill()
        assert "Traceback" not in self.process.communicate()[1]

    def add(self, name, content):
        content = content.read_bytes() if isinstance(content, os.PathLike) else content
        return self.api.post("recordings", params={"name": name}, content=content).json()["id"]

    def recording(self, id):
        return self.api.get(f"recordings/{id}").json()

    def ended(self, id):
        return until(lambda: (x := self.recording(id))["state"] not in ("queued", "running") and x)

    def imported(self, transcript, recording=None):
        id = self.add("talk.json", transcript.to_json().encode())
        if recording:
            path, query = f"recordings/{id}/recording", {"name": recording.name}
            self.api.post(path, params=query, content=recording.read_bytes()).raise_for_status()
            self.ended(id)
        return id

    def transcript(self, id):
        return Transcript.from_json(self.api.get(f"recordings/{id}/transcript").content)


@contextmanager
def watched(browser, allowed):
    """Gives a function that opens pages. None may throw, or ask for what is not `allowed`."""
    context, faults = browser.new_context(), []

    def new_page():
        page = context.new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda x: x.url.startswith((*allowed, "blob:", "data:")) or faults.append(x.url),
        )
        return page

    yield new_page
    context.close()
    assert not faults


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def paragraphs(page):
    """Each paragraph's speaker and text."""
    page.wait_for_selector(".sheet p")
    return page.evaluate(
        "[...document.querySelectorAll('.sheet p')]"
        ".map(p => [p.dataset.speaker, p.textContent.trim()])"
    )


def select(page, text):
    """Select a text by the keys for finding it."""
    page.wait_for_selector(".sheet p")
    page.keyboard.press("Control+f")
    page.wait_for_selector("[aria-label=Find]:focus")
    page.keyboard.type(text)
    page.wait_for_selector(".find output:text('1 of')")
    page.keyboard.press("Escape")
    page.wait_for_selector(".find", state="detached")


def caret_before(page, text):
    select(page, text)
    page.keyboard.press("ArrowLeft")
    page.wait_for_timeout(50)  # The browser tells the editor of it a moment later.


def lit_words(page):
    """Two words that playback lights in turn. On a busy machine others may lie between them."""

    def lit():
        return "".join(page.locator(".spoken").all_text_contents()).strip()

    first = until(lit, 30)
    return {first, until(lambda: (now := lit()) != first and now, 30)}


def downloaded(page, clicked):
    """The file that a click saves. Playwright has no event for it in Firefox."""
    folder = page.context.browser.downloads
    before = set(folder.iterdir())
    clicked.click()

    def finished():
        new = set(folder.iterdir()) - before
        return new and not any(x.suffix in (".part", ".crdownload") for x in new) and new.pop()

    return until(lambda: (file := finished()) and file.read_bytes(), 30)
