"""The voices, noises and rooms of a recipe, split into a training part and a tuning part."""

from collections import defaultdict
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from auricle.base.arrays import Floats
from auricle.errors import OptionError
from auricle.lab.corpora.clips import Clip, load_clips
from auricle.lab.corpora.folders import TUNING_EVERY, audio_files, part_of
from auricle.lab.corpora.lists import locate, read_list


@dataclass(frozen=True)
class Sources:
    """Paths of lists: three of files, and one of the speakers (corpus/id) kept for tuning."""

    speech: Path
    noise: Path
    rooms: Path
    tuning_speakers: Path

    def relative_to(self, folder: Path) -> "Sources":
        """With each relative path taken from `folder`."""
        return Sources(*(folder / path for path in astuple(self)))


@dataclass(frozen=True)
class Material:
    """What examples are simulated from: clips by speaker, noises, and rooms' impulse responses."""

    voices: dict[str, list[Clip]]
    noises: list[Clip]
    rooms: list[Clip]

    def shares(self, most_frames: int, power: float) -> Floats:
        """(voices,): the probability of drawing each voice.

        It follows the voice's frames of speech, up to `most_frames`, to the given `power`.
        """
        frames = [sum(clip.speech.sum() for clip in clips) for clips in self.voices.values()]
        shares = np.minimum(frames, most_frames) ** power
        return np.asarray(shares / shares.sum())


def load_material(
    sources: Sources, root: Path, *, tuning: bool, mark_speech: bool = True
) -> Material:
    """The training or the tuning part of the lists.

    The parts share no speaker, and every sixth noise and room is for tuning.
    """
    return Material(
        listed_voices(
            sources.speech, sources.tuning_speakers, root, tuning=tuning, mark_speech=mark_speech
        ),
        listed_sounds(sources.noise, root, tuning=tuning),
        listed_sounds(sources.rooms, root, tuning=tuning),
    )


def listed_voices(
    files: Path, tuning_speakers: Path, root: Path, *, tuning: bool, mark_speech: bool = True
) -> dict[str, list[Clip]]:
    """The listed clips by speaker: of `tuning_speakers` with `tuning`, or else of the others."""
    set_aside = set(tuning_speakers.read_text(encoding="utf-8").split())
    speech = [entry for entry in read_list(files) if (entry.voice in set_aside) == tuning]
    voices = defaultdict(list)
    clips = load_clips(locate(speech, root), mark_speech=mark_speech)
    for entry, clip in zip(speech, clips, strict=True):
        if clip.speech.any() or not mark_speech:
            voices[entry.voice].append(clip)
    return dict(voices)


def listed_sounds(files: Path, root: Path, *, tuning: bool) -> list[Clip]:
    """The training or the tuning part of a list of noises or rooms."""
    return load_clips(locate(part_of(read_list(files), tuning=tuning), root), mark_speech=False)


def folder_material(speech: Path, noise: Path, *, tuning: bool) -> Material:
    """The training or the tuning part of a user's own folders. Each file counts as a voice."""
    voices = {str(number): [clip] for number, clip in enumerate(_folder_part(speech, tuning))}
    return Material(voices, _folder_part(noise, tuning), [])


def _folder_part(folder: Path, tuning: bool) -> list[Clip]:
    """Every sixth file is for tuning; of fewer than six, the last sixth of each."""
    clips = load_clips(audio_files(folder), mark_speech=False)
    if not (clips := [clip for clip in clips if clip.stored.any()]):
        raise OptionError(f"{folder}: its recordings are all silent")
    if len(clips) >= TUNING_EVERY:
        return part_of(clips, tuning=tuning)
    cuts = (np.split(clip.stored, [-len(clip.stored) // TUNING_EVERY]) for clip in clips)
    return [Clip(parts[tuning], np.zeros(0, bool)) for parts in cuts]
