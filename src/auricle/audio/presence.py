"""Whether a recording as a whole holds speech, as far as the voice detector can tell."""

from collections.abc import Iterable, Iterator

import numpy as np

from auricle.audio.activity import CHUNK_SAMPLES, FRAME, FRAME_SECONDS, ScoredFrames, VoiceActivity
from auricle.base.arrays import Floats, equal_blocks

# A frame is loud from this share of the level of its chunk's loudest frames on.
_LOUD = 0.25
# The mean probability of speech in the loud frames. Music gets moments of it, and seldom more.
_LIKELY_SHARE, _CERTAIN_SHARE = 0.33, 0.75
# Real speech takes Silero's own probability this high, which instruments and animals seldom do.
_CERTAIN_PROBABILITY = 0.98
# How long it must be that high: a syllable if the sound is mostly speech, and else a phrase.
_SYLLABLE_SECONDS, _PHRASE_SECONDS = 0.25, 1.0


class SpeechPresence:
    """Gathers the detector's evidence from the blocks that pass through `watch`."""

    def __init__(self, activity: VoiceActivity) -> None:
        self._scanner = activity.scanner()
        self._loud_level = self._speech_level = self._certain_seconds = 0.0

    def watch(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """Pass 16 kHz mono samples on unchanged, in chunks of about 10 s, and score them."""
        for chunk in equal_blocks(blocks, CHUNK_SAMPLES):
            if len(chunk) >= FRAME:
                self._add(self._scanner.push(chunk[: len(chunk) // FRAME * FRAME]))
            yield chunk

    @property
    def likely(self) -> bool:
        """Whether it may be speech. Music and steady sounds are not; a bark or a cry may pass."""
        return self.certain or self._speech_level > _LIKELY_SHARE * self._loud_level

    @property
    def certain(self) -> bool:
        """Whether Silero was all but sure of speech for long enough to rule out other sounds."""
        mostly = self._speech_level > _CERTAIN_SHARE * self._loud_level
        return self._certain_seconds >= (_SYLLABLE_SECONDS if mostly else _PHRASE_SECONDS)

    def _add(self, scored: ScoredFrames) -> None:
        levels = scored.frames.std(axis=1)
        level = float(np.quantile(levels, 0.95))  # A chunk that is all pause then counts little.
        loud = levels > _LOUD * level
        self._loud_level += level * float(loud.sum())
        self._speech_level += level * float(scored.speech_probs[loud].sum())
        certain = np.count_nonzero(scored.raw_speech_probs > _CERTAIN_PROBABILITY)
        self._certain_seconds += FRAME_SECONDS * float(certain)
