"""Mixing channels down to one, so that no talker is lost.

The mix is the channels' mean. But a channel is left out while it would only cover another's
speech, as the music in the front of a film does. What the channels hold decides that, and not
their names: a recorder with six microphones also calls its file 5.1.
"""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain, groupby

import numpy as np

from auricle.audio.activity import FRAME, FRAME_SECONDS, Scanner, VoiceActivity, speech_frames
from auricle.audio.blocks import Block
from auricle.audio.resampling import resample
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Bools, Floats
from auricle.errors import Warnings

# Channels with a correlation below minus this would cancel each other; within it they differ.
_UNRELATED = 0.3
# Ratios of power. A sound this far below speech does it no harm,
_HARMLESS = 10 ** (-20 / 10)
# speech this far above its own pauses has little under it,
_CLEAR = 10 ** (18 / 10)
# and a steady sound that comes this near to speech drowns it.
_DROWNING = 10 ** (-15 / 10)
# Microphones that pick up one talker differ by about this much in how clear they are.
_AS_CLEAR = 10 ** (-3 / 10)
# The frames of a steady noise differ by less than this.
_STANDING_OUT = 10 ** (3 / 10)
# Music seldom makes the detector this sure for this long.
_SURE, _SURE_SECONDS = 0.9, 0.3
# A channel is faded in or out, as a step would click.
_FADE_SECONDS = 0.02
# Added to every power, so that ratios of silent frames are defined.
_NOTHING = 1e-20


def mix_down(blocks: Iterable[Block], warnings: Warnings) -> Iterator[Floats]:
    """Mix blocks of one sample rate to (samples,), without a DC offset."""
    for channels, alike in groupby(blocks, key=lambda block: block.samples.shape[1]):
        if channels == 1:
            yield from (_mean(_centred(block)) for block in alike)
        else:
            yield from _mixed(alike, warnings)


def mix_piece(samples: Floats) -> Floats:
    """Mix the (samples, channels) of a live stream to (samples,).

    A piece may be very short. So a channel is turned over only if it really would cancel, and
    always against the first loud one, which keeps the sign from piece to piece.
    """
    if samples.shape[1] == 1 or not len(samples):
        return samples[:, 0]
    centred = samples - samples.mean(axis=0) if len(samples) >= FRAME else samples
    powers = np.square(centred).sum(axis=0)
    first = int(np.argmax(powers >= powers.max() / 8))
    products = (centred * centred[:, first, None]).sum(axis=0)
    cancels = products < -_UNRELATED * (powers + powers[first])
    mono: Floats = np.where(cancels, -samples, samples).mean(axis=1)
    return mono


def speech_seconds(blocks: Iterable[Block], enough: float) -> float:
    """The seconds that are certainly speech, in any channel. Reading stops at `enough`."""
    seconds, scanners = 0.0, _Scanners()
    for block in blocks:
        speech_probs = _MeasuredBlock(block, scanners).speech_probs
        seconds += FRAME_SECONDS * int((speech_probs >= _SURE).any(axis=0).sum())
        if seconds >= enough:
            break
    return seconds


@cache
def _detector() -> VoiceActivity:
    return VoiceActivity()


class _Scanners(dict[int, Scanner]):
    """The voice detector's state for each channel, made when it is first needed."""

    def __missing__(self, channel: int) -> Scanner:
        return self.setdefault(channel, _detector().scanner())


class _MeasuredBlock:
    """A block's (channels, samples), with the power and the speech in each frame of 32 ms."""

    def __init__(self, block: Block, scanners: _Scanners) -> None:
        self.block, self.channels, self._scanners = block, _centred(block), scanners
        size = round(FRAME_SECONDS * block.rate)
        count = self.channels.shape[1] // size
        frames = self.channels[:, : count * size].reshape(len(self.channels), count, size)
        self.powers: Floats = np.einsum("cfs,cfs->cf", frames, frames) / size + _NOTHING

    @cached_property
    def speech_probs(self) -> Floats:
        """(channels, frames): the probability of speech."""
        speech_probs = np.zeros(self.powers.shape, np.float32)
        length = self.powers.shape[1] * FRAME
        for channel in np.flatnonzero(self.powers.max(axis=1, initial=0) > 2 * _NOTHING).tolist():
            parts = resample([self.channels[channel]], self.block.rate, SAMPLE_RATE)
            samples = np.concatenate([*parts, np.zeros(length, np.float32)])[:length]
            speech_probs[channel] = self._scanners[channel].push(samples).speech_probs
        return speech_probs


def _mixed(blocks: Iterable[Block], warnings: Warnings) -> Iterator[Floats]:
    """Mix several channels. Each block is judged together with the one before and the one after."""
    scanners, kept_before = _Scanners(), None
    before: _MeasuredBlock | None = None
    now: _MeasuredBlock | None = None
    for following in chain((_MeasuredBlock(block, scanners) for block in blocks), [None]):
        if now is not None:
            kept = _channels_to_mix([x for x in (before, now, following) if x is not None], now)
            kept_before = kept if kept_before is None else kept_before
            if kept.all() and kept_before.all():
                yield _mean(now.channels)
            else:
                warnings.add("channels without speech are left out where they would cover it")
                fade = np.arange(now.channels.shape[1]) / (_FADE_SECONDS * now.block.rate)
                change = kept.astype(np.float32) - kept_before
                gains = kept_before[:, None] + change[:, None] * fade.clip(0, 1).astype(np.float32)
                yield _mean(now.channels * gains)
            kept_before = kept
        before, now = now, following


def _channels_to_mix(nearby: list[_MeasuredBlock], now: _MeasuredBlock) -> Bools:
    """Mark the channels of `now` that go into the mix, judged over the `nearby` blocks."""
    powers = np.concatenate([x.powers for x in nearby], axis=1)
    count, frames = powers.shape
    everything = np.ones(count, bool)
    if not frames:
        return everything
    floor, usual, loud = np.sort(powers)[:, [frames // 10, frames // 2, frames * 19 // 20]].T
    if count == 2 and not _one_may_drown_the_other(now.channels, floor, loud):
        return everything
    speech_probs = np.concatenate([x.speech_probs for x in nearby], axis=1)
    speech = np.stack([speech_frames(row) for row in speech_probs])
    talks, sure = np.asarray(speech.any(axis=1)), _is_sure(speech_probs * speech)
    stands_out = powers > _STANDING_OUT * usual[:, None]
    if sure.any():
        # Beside such speech, what only may be speech is music, unless it rises out of a steady hum.
        talks = sure | ((speech & stands_out).any(axis=1) & (usual < _STANDING_OUT * floor))
    if not talks.any():
        return everything
    names, clarity = now.block.channel_names, loud / floor
    if "FC" in names and talks[centre := names.index("FC")]:
        # Beside the centre's speech there may be a song, or that speech again under music.
        clear = clarity >= min(_CLEAR, _AS_CLEAR * clarity[centre])
        own = stands_out & (powers > _STANDING_OUT * powers[centre])
        talks &= clear | ~sure | _is_sure(speech_probs * own)
    # What is quiet while they talk stays, so a shout that the detector misses is not lost.
    during = np.quantile(powers[:, speech[talks].any(axis=0)], 0.75, axis=1)
    kept: Bools = talks | (during <= _HARMLESS * loud[talks].min())
    return kept


def _is_sure(speech_probs: Floats) -> Bools:
    """Which of (channels, frames) certainly hold speech."""
    sure: Bools = (speech_probs >= _SURE).sum(axis=1) * FRAME_SECONDS >= _SURE_SECONDS
    return sure


def _one_may_drown_the_other(channels: Floats, floor: Floats, loud: Floats) -> bool:
    """Whether one of two channels may cover the other. It spares ordinary stereo the detector."""
    if not ((loud >= _CLEAR * floor) & (floor[::-1] >= _DROWNING * loud)).any():
        return False
    left, right = channels
    return bool(abs((left * right).sum()) <= _UNRELATED * np.linalg.norm(channels, axis=1).prod())


def _centred(block: Block) -> Floats:
    channels = np.ascontiguousarray(block.samples.T)
    centred: Floats = channels - channels.mean(axis=1, keepdims=True)
    return centred


def _mean(channels: Floats) -> Floats:
    """The mean, after turning over (in place) the channels that would cancel the loudest."""
    if len(channels) > 1:
        norms = np.sqrt(np.einsum("cs,cs->c", channels, channels))
        products = np.einsum("cs,s->c", channels, channels[norms.argmax()])
        channels[products < -_UNRELATED * norms * norms.max()] *= -1
    mono: Floats = channels.sum(axis=0)
    mono /= len(channels)
    return mono
