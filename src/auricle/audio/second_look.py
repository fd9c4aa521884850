"""A second look at sounds that the voice activity model did not take for speech.

Silero misses speech in two ways. It remembers the last voice, and takes a fainter or whispering
one for its background. And it goes by low harmonics, which a shout, a child or a telephone lacks.
So each doubted sound is judged again: alone, at its own level and with its bass raised. A loud one
is also played slower. The recogniser has the last word on what is found in this way.
"""

from collections.abc import Callable

import numpy as np

from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats, runs, smooth

Detector = Callable[[Floats], Floats]
"""Samples in, the probability of speech in each whole frame out, with no memory between calls."""

# A stretch is doubted where its probability, averaged over these frames, is below `_SURE`.
_SURE, _SURE_OVER_FRAMES = 0.8, 5
# A sound rises this far above the quietest tenth of its stretch, for a syllable at least.
_ABOVE_FLOOR, _FEWEST_SOUND_FRAMES = 1.5, 6
# A sound is loud from this share of the recording's level on. Nobody shouts more softly.
_LOUD = 0.3
# Shouts of 500 Hz and screams of 700 Hz become voices of about 300 Hz.
_SLOWER = (1.75, 2.3)
# The corner of the first-order low-pass filter that raises the bass.
_BASS_HERTZ = 120
# Room for the filter's tail, which would otherwise wrap around to the start.
_PADDING_FRAMES = 2
# A candidate is a run of frames with at least this probability.
_POSSIBLE = 0.25
# Barks, sneezes and crying are often likely speech for a syllable, and seldom convincing for a
# word. What is only likely is worth the recogniser's time, but does not count as clear speech.
_LIKELY, _FEWEST_LIKELY_FRAMES, _UNCLEAR = 0.8, 7, 0.7
# So is what seems more speech than not for half a second, as a scream does.
_PROBABLE, _FEWEST_PROBABLE_FRAMES = 0.5, 16
# What is this probable for a word's length keeps its probabilities in full.
_CONVINCING, _FEWEST_CONVINCING_FRAMES = 0.9, 12


def second_look(
    frames: Floats, speech_probs: Floats, new: int, level: float, detect: Detector
) -> Floats:
    """The `speech_probs` of (n, 512) frames, raised wherever a second look finds speech.

    Only sounds that reach into the last `new` frames are looked at. `level` is the loudness of
    the recording around them.
    """
    levels, raised = frames.std(axis=1), speech_probs.copy()
    for start, end in runs(smooth(speech_probs, _SURE_OVER_FRAMES) < _SURE):
        sound = start + np.flatnonzero(
            levels[start:end] > _ABOVE_FLOOR * np.quantile(levels[start:end], 0.1)
        )
        if len(sound) < _FEWEST_SOUND_FRAMES or sound[-1] < len(frames) - new:
            continue
        loud = np.count_nonzero(levels[sound] > _LOUD * level) >= _FEWEST_SOUND_FRAMES
        for slowness in (1.0, *_SLOWER) if loud else (1.0,):
            found = _supported(_rescored(frames[start:end], slowness, detect))
            raised[start:end] = np.maximum(raised[start:end], found)
    return raised


def _rescored(frames: Floats, slowness: float, detect: Detector) -> Floats:
    """The probabilities of these frames alone, with raised bass and played that much slower."""
    padded = np.pad(frames, ((0, _PADDING_FRAMES), (0, 0)))
    spectrum = np.fft.rfft(padded.reshape(-1))
    length = round(padded.size * slowness)
    spectrum /= 1 + 1j * np.arange(len(spectrum)) * (SAMPLE_RATE / length / _BASS_HERTZ)
    speech_probs = detect(np.fft.irfft(spectrum, length).astype(np.float32))
    middles = (np.arange(len(frames)) + 0.5) * slowness - 0.5
    return np.interp(middles, np.arange(len(speech_probs)), speech_probs)


def _supported(speech_probs: Floats) -> Floats:
    """Keep the probabilities of convincing runs, cap those of likely ones, and zero the rest."""
    kept = np.zeros_like(speech_probs)
    for start, end in runs(speech_probs >= _POSSIBLE):
        stretch = speech_probs[start:end]
        if np.count_nonzero(stretch > _CONVINCING) >= _FEWEST_CONVINCING_FRAMES:
            kept[start:end] = stretch
        elif (
            np.count_nonzero(stretch > _LIKELY) >= _FEWEST_LIKELY_FRAMES
            or np.count_nonzero(stretch > _PROBABLE) >= _FEWEST_PROBABLE_FRAMES
        ):
            kept[start:end] = np.minimum(stretch, _UNCLEAR)
    return kept
