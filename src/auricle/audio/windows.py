"""Speech packed into windows of a limited length, cut at pauses, with long pauses shortened."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auricle.audio.activity import FRAME, FRAME_SECONDS, ScoredFrames, speech_frames
from auricle.audio.levels import at_standard_level
from auricle.base.arrays import Bools, Floats, Ints, smooth
from auricle.base.clock import Span

# This much is kept on each side of speech, as the detector misses soft starts and ends.
_MARGIN_FRAMES = 12
# The newest frames are kept until what follows them is known.
_UNDECIDED_FRAMES = 64
# What each second away from the wanted place costs a cut, where a clear pause is worth about 2.
_DISTANCE_COST = 0.06
_SYLLABLE_FRAMES = 5
CLEAR_SPEECH = 0.8
"""Under this probability of speech, a frame may be a noise."""


@dataclass(frozen=True)
class Window:
    """32 ms frames of a recording, in order but not always adjacent."""

    frames: Floats
    """(n, 512) samples."""
    indices: Ints
    """Each frame's number in the recording."""
    speech_probs: Floats
    """Each frame's probability of speech."""
    raw_speech_probs: Floats
    """Silero's own probabilities, before the second look."""

    @classmethod
    def empty(cls) -> "Window":
        """A window without frames, to be `extended`."""
        return cls(np.zeros((0, FRAME), np.float32), np.zeros(0, int), np.zeros(0), np.zeros(0))

    def extended(self, scored: ScoredFrames, first: int) -> "Window":
        """Append frames, numbered from `first`, and drop those that are surely in a long pause."""
        whole = Window(
            np.concatenate([self.frames, scored.frames]),
            np.concatenate([self.indices, first + np.arange(len(scored.frames))]),
            np.concatenate([self.speech_probs, scored.speech_probs]),
            np.concatenate([self.raw_speech_probs, scored.raw_speech_probs]),
        )
        wanted = _near_speech(whole)
        wanted[-_UNDECIDED_FRAMES:] = True
        return whole[wanted]

    def trimmed(self) -> "Window":
        """The window with only its speech and the margins around it."""
        return self[_near_speech(self)]

    def frames_before(self, time: float) -> int:
        """How many of the frames lie before `time`, in seconds of the recording."""
        return int(np.searchsorted(self.indices, round(time / FRAME_SECONDS)))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, part: slice | Bools | Ints) -> "Window":
        return Window(
            self.frames[part],
            self.indices[part],
            self.speech_probs[part],
            self.raw_speech_probs[part],
        )

    @property
    def seconds(self) -> float:
        """The length of the frames together, without the pauses that were cut out."""
        return len(self) * FRAME_SECONDS

    @property
    def start(self) -> float:
        """Where the window starts, in seconds of the recording."""
        return round(int(self.indices[0]) * FRAME_SECONDS, 3)

    @property
    def end(self) -> float:
        """Where the window ends, in seconds of the recording."""
        return round(int(self.indices[-1] + 1) * FRAME_SECONDS, 3)

    @cached_property
    def speech(self) -> Bools:
        """(n,): which frames are speech."""
        return speech_frames(self.speech_probs)

    def samples(self) -> Floats:
        """The frames joined to (samples,) at the standard level, as an encoder takes them."""
        return at_standard_level(self.frames.reshape(-1))

    def speech_seconds(self, start: float = 0.0, end: float | None = None) -> float:
        """The seconds of speech between two times of the window; by default in all of it."""
        last = None if end is None else round(end / FRAME_SECONDS)
        inside = self.speech[round(start / FRAME_SECONDS) : last]
        return float(inside.sum()) * FRAME_SECONDS

    def speech_spans(self) -> list[Span]:
        """The start and the end of each stretch of speech, in seconds of the recording."""
        stretches = self[self.speech].stretches() if self.speech.any() else []
        return [(stretch.start, stretch.end) for stretch in stretches]

    def clear_seconds(self) -> float:
        """The seconds that Silero is sure are speech, without the second look."""
        return float((self.raw_speech_probs > CLEAR_SPEECH).sum()) * FRAME_SECONDS

    def near_clear_speech(self) -> Bools:
        """(n,): which frames are in a stretch where the detector is sure of a whole syllable."""
        clear = [
            np.full(len(x), (x.speech_probs > CLEAR_SPEECH).sum() >= _SYLLABLE_FRAMES)
            for x in self.stretches()
        ]
        return np.concatenate(clear)

    def stretches(self) -> list["Window"]:
        """The window split wherever a pause was cut out of it."""
        return [self[frames] for frames in self._unbroken(np.arange(len(self)))]

    def _unbroken(self, frames: Ints) -> list[Ints]:
        """These frames, in groups that are adjacent in the recording."""
        return np.split(frames, np.flatnonzero(np.diff(self.indices[frames]) > 1) + 1)

    def to_recording_time(self, start: float, end: float) -> tuple[float, float]:
        """The time in the recording of something said between two times of the window.

        It never spans a pause that was shortened: it is narrowed to the unbroken stretch of speech
        that holds the most of it.
        """
        first = min(int(start / FRAME_SECONDS + 1e-6), len(self) - 1)
        frames = np.arange(first, min(max(int(np.ceil(end / FRAME_SECONDS)), first + 1), len(self)))
        if self.speech[frames].any():
            frames = frames[self.speech[frames]]
        stretch = max(self._unbroken(frames), key=len)
        low, high = stretch[0] * FRAME_SECONDS, (stretch[-1] + 1) * FRAME_SECONDS
        shift = self.indices[stretch[0]] * FRAME_SECONDS - low
        start, end = (round(float(min(max(time, low), high) + shift), 3) for time in (start, end))
        return start, end

    def split(self, near: float, between: tuple[float, float]) -> tuple["Window", "Window"]:
        """Cut in two at the best pause, or failing one, at the softest moment.

        The cut lies `between` two times, and as close to `near` as a good pause allows. All are
        seconds of the window.
        """
        level = np.log10(self.frames.var(axis=1) + 1e-20)
        softness = np.clip((np.quantile(level, 0.9) - smooth(level, 3)) / 3, 0, 1)
        pause = 1 - self.speech_probs
        times = np.arange(len(self)) * FRAME_SECONDS
        merit = smooth(pause, 15) + 0.5 * smooth(pause, 3) + softness
        merit -= _DISTANCE_COST * np.abs(times - near)
        merit[(times < between[0]) | (times > between[1])] = -np.inf
        cut = int(merit.argmax())
        return self[:cut], self[cut:]


def pack(chunks: Iterable[ScoredFrames], seconds: float, start: float = 0.0) -> Iterator[Window]:
    """Pack the speech that `VoiceActivity.scan` yields into windows of at most `seconds`.

    `start` is the time of the first frame.
    """
    most = int(seconds / FRAME_SECONDS)
    held, count = Window.empty(), round(start / FRAME_SECONDS)
    for scored in chunks:
        held, count = held.extended(scored, count), count + len(scored.frames)
        while len(held) > most + _UNDECIDED_FRAMES:
            window, held = _first_window(held, most)
            yield window
    while held.speech.any():
        window, held = _first_window(held.trimmed(), most)
        yield window


def _first_window(held: Window, most: int) -> tuple[Window, Window]:
    """Split off at most `most` frames, at a pause in the second half of them."""
    if len(held) <= most:
        return held, held[:0]
    longest = most * FRAME_SECONDS
    return held.split(longest, (longest / 2, longest))


def _near_speech(window: Window) -> Bools:
    return smooth(window.speech.astype(float), 2 * _MARGIN_FRAMES + 1) > 0
