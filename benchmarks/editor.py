"""How long hours of transcript take to open in the app's editor, and how soon a key shows.

A key's time is from its event until the frame after it has been drawn. Needs Playwright, and
Chromium or Firefox on the path.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import ROOT, argument_parser, table

from auricle import Segment, Transcript, Turn, Word

sys.path.insert(0, str(ROOT))
from tests.app.browsers import launched
from tests.app.driving import App, caret_before

WORD_SECONDS, DOUBTFUL_SHARE = 0.36, 0.03
TYPED = "these words are typed at the speed of a fast typist "
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
WATCH_KEYS = f"""() => {{
    window.delays = [];
    addEventListener('keydown', ({{timeStamp}}) =>
        {PAINTED}.then(() => delays.push(performance.now() - timeStamp)), true);
}}"""


def conversation(hours: float) -> Transcript:
    """Four people who take turns without a pause, at 167 words a minute."""
    rng, segments, now, speaker = np.random.default_rng(0), [], 0.0, "A"
    vocabulary = (ROOT / "examples" / "interview.txt").read_text("utf-8").replace(".", "").split()
    while now < 3600 * hours:
        speaker = str(rng.choice(list("ABCD"))) if rng.random() < 0.4 else speaker
        texts = [*rng.choice(vocabulary, rng.integers(3, 20)), f"n{len(segments)}."]
        times = (now + WORD_SECONDS * np.arange(len(texts) + 1)).round(3).tolist()
        words = tuple(
            Word(f" {text}", start, end, 0.3 if rng.random() < DOUBTFUL_SHARE else 0.95, speaker)
            for text, start, end in zip(texts, times, times[1:], strict=False)
        )
        segments.append(Segment(times[0], now := times[-1], " ".join(texts), speaker, words))
    turns = tuple(Turn(x.start, x.end, x.speaker) for x in segments)
    return Transcript(tuple(segments), turns, "en", now)


def measured(browser, url: str, middle: int, runs: int, keys: int) -> list[str]:
    """The median time to open, and the delays of typing in the middle of the text."""
    openings = []
    for _ in range(runs):
        page, start = browser.new_page(), time.perf_counter()
        page.goto(url)
        page.wait_for_selector(".sheet p")
        page.evaluate(PAINTED)
        openings.append(time.perf_counter() - start)
        if len(openings) < runs:
            page.close()
    caret_before(page, f"n{middle}.")
    page.evaluate(WATCH_KEYS)
    page.keyboard.type((TYPED * keys)[:keys], delay=100)
    page.wait_for_selector(".saved:text-is('Saved')")
    delays = np.percentile(page.evaluate("delays"), [50, 95, 100])
    return [f"{np.median(openings):.2f} s", *(f"{delay:.0f} ms" for delay in delays)]


def main() -> None:
    """Print a row for each browser."""
    parser = argument_parser(__doc__)
    parser.add_argument("--hours", type=float, default=3)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keys", type=int, default=150)
    parser.add_argument("--browsers", nargs="+", default=["chromium", "firefox"])
    args = parser.parse_args()
    transcript, rows = conversation(args.hours), []
    with tempfile.TemporaryDirectory() as folder:
        app = App(Path(folder)).start()
        try:
            url = f"{app.url}/#{app.imported(transcript)}"
            for name in args.browsers:
                with launched(name) as browser:
                    if browser:
                        middle = len(transcript.segments) // 2
                        cells = measured(browser, url, middle, args.runs, args.keys)
                        rows.append([f"{name} {browser.version}", *cells])
        finally:
            app.kill()
    print(f"{len(transcript.words):,} words\n")
    print(table(["Browser", "Opens in", "A key, median", "95%", "Slowest"], rows))


if __name__ == "__main__":
    main()
