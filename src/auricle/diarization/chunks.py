"""From overlapping chunks, each with speakers of its own, to the segments of one window.

The chunks vote on who speaks in each frame. A segmenter also misses changes of speaker, so what it
takes for one voice is cut at every pause, and each part is embedded by itself.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from auricle.audio.activity import FRAME_SECONDS
from auricle.audio.windows import Window
from auricle.base.arrays import Bools, Floats, Ints, smooth
from auricle.diarization.protocols import SpeakerSegment
from auricle.diarization.spans import Span

# In frames of 32 ms: a span has from 64 ms to 4 s, and a gap of 0.1 s ends it.
_FEWEST_FRAMES, _MOST_FRAMES, _LONGEST_GAP = 2, 125, 3
# With a quarter of a second alone, the overlapped part of a span is not embedded.
_ENOUGH_ALONE = 8


class Chunk(NamedTuple):
    """What a segmenter found in a part of a window."""

    start: int
    """Its first frame in the window."""
    activity: Bools
    """(frames, local speakers): who speaks. Their order says nothing about another chunk's."""


def find_segments(window: Window, chunks: Sequence[Chunk]) -> list[SpeakerSegment]:
    """The segments by their start. `chunks` are in order, and cover the window."""
    speaking, tracks = _voted(len(window), chunks)
    if unheard := not speaking.any():  # The recogniser may still find words, which need a speaker.
        speaking[:, 0] = window.speech
    local = np.zeros((len(window), *tracks.shape), bool)
    for number, (start, activity) in enumerate(chunks):
        local[start : start + len(activity), number] = activity
    overlapped, clear, segments = speaking.sum(axis=1) > 1, window.near_clear_speech(), []
    for track, frames in _pieces(window, speaking):
        # Where two speak, only the local speaker who was matched to this track is this voice.
        alone = ~overlapped[frames]
        own = (tracks == track) | (alone[:, None] & (local[frames].sum(axis=2) == 1))[..., None]
        span = Span(
            (window.indices[frames, None] + [0, 1]) * FRAME_SECONDS,
            ~alone,
            clear=not unheard and bool(clear[frames].any()),
            window_start=window.start,
            local_speakers=(local[frames] & own).mean(axis=0, dtype=np.float32),
        )
        embedded = frames[alone] if alone.sum() >= min(_ENOUGH_ALONE, len(frames) / 2) else frames
        segments.append(SpeakerSegment(span, window.frames[embedded].reshape(-1)))
    return sorted(segments, key=lambda segment: segment.span.start)


def _voted(length: int, chunks: Sequence[Chunk]) -> tuple[Bools, Ints]:
    """Who speaks, (frames, tracks), and the track of each local speaker, (chunks, speakers).

    A local speaker joins the track that it shares the most speech with, or begins one. Two of one
    chunk never join the same. A chunk's vote counts most in its middle.
    """
    tracks = np.arange(len(chunks) * chunks[0].activity.shape[1]).reshape(len(chunks), -1)
    votes, voters = np.zeros((length, tracks.size)), np.zeros(length)
    for (start, activity), own in zip(chunks, tracks, strict=True):
        inside, weights = slice(start, start + len(activity)), np.hamming(len(activity))
        cast = activity * weights[:, None]
        shared = np.einsum("fs,ft->st", cast, votes[inside])
        while shared.max() > 0:
            speaker, track = divmod(int(shared.argmax()), tracks.size)
            own[speaker], shared[speaker], shared[:, track] = track, 0, 0
        votes[inside, own] += cast
        voters[inside] += weights
    ranks = (-votes).argsort(axis=1, kind="stable").argsort(axis=1)
    return (ranks < np.rint(votes.sum(axis=1) / voters)[:, None]) & (votes > 0), tracks


def _pieces(window: Window, speaking: Bools) -> Iterator[tuple[int, Ints]]:
    """Each track's frames, cut at its pauses and then at its softest moments."""
    level = smooth(np.log10(window.frames.var(axis=1) + 1e-12), 5) + smooth(window.speech_probs, 3)
    for track in np.flatnonzero(speaking.any(axis=0)).tolist():
        frames = np.flatnonzero(speaking[:, track])
        gaps = np.flatnonzero(np.diff(window.indices[frames]) > _LONGEST_GAP + 1)
        for run in np.split(frames, gaps + 1):
            yield from ((track, x) for x in _shortened(run, level) if len(x) >= _FEWEST_FRAMES)


def _shortened(frames: Ints, level: Floats) -> list[Ints]:
    if len(frames) <= _MOST_FRAMES:
        return [frames]
    margin = _MOST_FRAMES // 4
    cut = margin + int(level[frames[margin:-margin]].argmin())
    return _shortened(frames[:cut], level) + _shortened(frames[cut:], level)
