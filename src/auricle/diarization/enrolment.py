"""From recordings of a person who is to be named, to their `Voice`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from auricle.audio.activity import FRAME, FRAME_SECONDS, VoiceActivity
from auricle.audio.recording import Source, open_recording
from auricle.audio.windows import Window, pack
from auricle.base.arrays import Floats, unit
from auricle.diarization.protocols import SpeakerEmbedder
from auricle.diarization.voices import Voice, VoiceStore
from auricle.errors import AudioError, warn
from auricle.options import DiarizeOptions, checked_name
from auricle.runtime.workers import Job

# More speech adds little to an embedding, and a stored voice keeps all that was used.
_MOST_SECONDS = 30.0
_MOST_FRAMES = int(_MOST_SECONDS / FRAME_SECONDS)
_FEWEST_SECONDS, _ADVISED_SECONDS = 1.0, 4.0
# A voice is embedded in parts of up to 4 s, as a speaker is.
_PART_FRAMES = 125


@dataclass(frozen=True)
class Enroller:
    """Makes voices with one embedder."""

    activity: VoiceActivity
    embedder: SpeakerEmbedder
    job: Job

    def enrol(self, name: str, sources: Iterable[Source], sample_rate: int | None) -> Voice:
        """The voice of the one person who speaks in `sources`, from up to 30 s of their speech."""
        name, parts = checked_name(name), []
        for source in sources:
            with open_recording(source, sample_rate=sample_rate) as recording:
                parts.append(_first_speech(pack(self.activity.scan(recording), _MOST_SECONDS)))
        return self._voice(name, _kept_speech(name, parts))

    def known_voices(self, options: DiarizeOptions) -> list[Voice]:
        """The voices to name, all by this model. One that is given outright wins."""
        stored = VoiceStore(folder).voices() if (folder := options["voice_store"]) else []
        known = {voice.name: voice for voice in stored}
        for name, given in (options["voices"] or {}).items():
            if not isinstance(given, Voice):
                sources = given if isinstance(given, list | tuple) else [given]
                given = self.enrol(name, sources, options["sample_rate"])
            known[checked_name(name)] = given
        return [
            replace(voice, name=name)
            if voice.model == self.embedder.fingerprint
            else self._voice(name, voice.speech)
            for name, voice in known.items()
        ]

    def _voice(self, name: str, speech: NDArray[np.int16]) -> Voice:
        count = min(len(speech) // FRAME, _MOST_FRAMES)
        if count * FRAME_SECONDS < _FEWEST_SECONDS:
            raise AudioError(f"the voice of {name}: holds less than a second of speech")
        samples = speech[: count * FRAME].astype(np.float32) / 32768
        parts = np.array_split(samples, -(-count // _PART_FRAMES))
        vector = unit(np.sum([self.embedder.embed(part, self.job) for part in parts], axis=0))
        return Voice(name, self.embedder.fingerprint, vector.astype(np.float32), speech)


def _first_speech(windows: Iterable[Window]) -> Floats:
    """(frames, 512): up to 30 s, without pauses. The rest of a long recording is not read."""
    frames: Floats = np.zeros((0, FRAME), np.float32)
    for window in windows:
        frames = np.concatenate([frames, window.samples().reshape(-1, FRAME)[window.speech]])
        if len(frames) >= _MOST_FRAMES:
            break
    return frames


def _kept_speech(name: str, parts: Sequence[Floats]) -> NDArray[np.int16]:
    """Up to 30 s in all, as evenly from each recording as their lengths allow."""
    ranks = np.concatenate([[], *(np.arange(len(part)) for part in parts)])
    if (seconds := len(ranks) * FRAME_SECONDS) < _FEWEST_SECONDS:
        raise AudioError(f"the voice of {name}: needs a second of speech; found {seconds:.1f} s")
    if seconds < _ADVISED_SECONDS:
        warn(f"the voice of {name}: only {seconds:.1f} s of speech, so it may go unrecognised")
    samples = np.concatenate(parts)[np.sort(np.argsort(ranks, kind="stable")[:_MOST_FRAMES])]
    return np.asarray(samples.reshape(-1) * (32767 / np.abs(samples).max()), np.int16)
