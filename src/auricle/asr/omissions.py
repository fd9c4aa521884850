"""Speech that the guards could get no words for, so that the user can be told where to listen."""

from collections.abc import Sequence

import numpy as np

from auricle.audio.activity import FRAME_SECONDS
from auricle.audio.windows import CLEAR_SPEECH, Window
from auricle.base.arrays import runs
from auricle.base.clock import clock, listed
from auricle.transcript import Word

# Word times are a little off, and fillers are not written. Neither leaves a gap this long.
_SHORTEST_SECONDS = 2.0


def wordless_runs(window: Window, words: Sequence[Word]) -> list[tuple[int, int]]:
    """The start and the end of each run of the window's frames on which no word lies."""
    bare = np.ones(len(window), bool)
    for word in words:
        bare[window.frames_before(word.start) : window.frames_before(word.end) + 1] = False
    return runs(bare)


class Omissions:
    """The stretches of one recording in which the voice detector found speech, and no word lies."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._starts: list[float] = []

    def add(self, window: Window, words: Sequence[Word], *, verbatim: bool) -> None:
        """Note the gaps in a window's words. Unless `verbatim`, their times are rough."""
        if words and not verbatim:
            return
        for start, end in wordless_runs(window, words):
            clear = start + np.flatnonzero(window.speech_probs[start:end] > CLEAR_SPEECH)
            if (seconds := len(clear) * FRAME_SECONDS) >= _SHORTEST_SECONDS:
                self._seconds += seconds
                self._starts.append(window[clear].start)

    def message(self) -> str | None:
        """A warning that names the places, or None if there are none."""
        if not self._starts:
            return None
        places = listed([clock(start) for start in sorted(self._starts)])
        return f"{self._seconds:.0f} s of what sounds like speech got no words, at {places}"
