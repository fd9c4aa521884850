"""The system's own browsers, under Playwright."""

import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox", "firefox-esr")}


@contextmanager
def launched(name):
    """A headless browser that reaches nothing but this machine, or None if it is not installed."""
    if not (program := next(filter(None, map(shutil.which, _PROGRAMS[name])), None)):
        yield None
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, TemporaryDirectory() as downloads:
        options = {"executable_path": program, "downloads_path": downloads}
        if name == "chromium":
            offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            browser = driver.chromium.launch(args=[offline], **options)
        else:  # Without a sound card it plays only through a stand-in.
            settings = {"network.dns.disabled": True, "media.cubeb.force_mock_context": True}
            browser = driver.firefox.launch(
                channel="moz-firefox", firefox_user_prefs=settings, **options
            )
        browser.downloads = Path(downloads)
        yield browser
        browser.close()
