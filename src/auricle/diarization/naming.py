"""Which speakers are known voices. A wrong name is far worse than a number.

A cosine alone cannot tell: in one room everybody is alike, a large store has a near match for any
stranger, and little speech is less like anyone. So each score is normalised, as in adaptive s-norm.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from auricle.base.arrays import Floats
from auricle.diarization.pair_features import sureness
from auricle.diarization.spans import Voiceprint
from auricle.diarization.voices import Voice

# The cohort is the nearest few other voices. One that is missing counts as a usual stranger.
_COHORT, _STRANGER_COSINE = 3, 0.3
_SPEAKER_COHORT_WEIGHT, _VOICE_COHORT_WEIGHT = 0.4, 0.2
_SURENESS_WEIGHT, _STORE_WEIGHT = 1.5, 0.03
# Less speech than this gets no further allowance, so it must match all the better.
_ALLOWED_SECONDS = 3.0


def known_names(
    speakers: Mapping[str, Voiceprint], known: Sequence[Voice], margin: float
) -> dict[str, str]:
    """The names of the speakers whose best voice scores above `margin`. Each is given once."""
    if not (speakers and known):
        return {}
    scores, names = name_scores(list(speakers.values()), known), dict[str, str]()
    matches = zip(scores.max(axis=1), speakers, scores.argmax(axis=1), strict=True)
    for score, label, voice in sorted(matches, reverse=True):
        if score > margin and known[voice].name not in names.values():
            names[label] = known[voice].name
    return names


def name_scores(speakers: Sequence[Voiceprint], known: Sequence[Voice]) -> Floats:
    """(speakers, voices): how much nearer each pair is than either is to other people."""
    voices = np.array([voice.vector for voice in known])
    cosines = np.array([speaker.vector for speaker in speakers]) @ voices.T
    itself = np.eye(len(known), dtype=bool)
    speaker_cohorts = _cohort(np.where(itself, -1, cosines[:, None, :]))
    voice_cohorts = _cohort(np.where(itself, -1, voices @ voices.T))
    seconds = ([x.seconds for x in speakers], [x.seconds for x in known])
    sure = np.outer(*(sureness(np.maximum(x, _ALLOWED_SECONDS)) for x in seconds))
    return np.asarray(
        _nearness(cosines)
        - _SPEAKER_COHORT_WEIGHT * _nearness(speaker_cohorts)
        - _VOICE_COHORT_WEIGHT * _nearness(voice_cohorts)
        - _SURENESS_WEIGHT * np.log(sure)
        - _STORE_WEIGHT * np.log(len(known))
    )


def numbered_name(number: int) -> str:
    """The name of a speaker whose voice is not known."""
    return f"SPEAKER_{number:02d}"


def _cohort(cosines: Floats) -> Floats:
    """The mean of the highest few along the last axis."""
    excess = np.sort((cosines - _STRANGER_COSINE).clip(0))[..., -_COHORT:]
    return np.asarray(_STRANGER_COSINE + excess.sum(axis=-1) / _COHORT)


def _nearness(cosines: Floats) -> Floats:
    """Minus the log of the distance: from 0.8 to 0.9 says as much as from 0.6 to 0.8."""
    return np.asarray(-np.log(1.02 - cosines.clip(max=1)))
