"""Language detection, by a vote of several stretches of a recording."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auricle.asr.capabilities import Capabilities
from auricle.asr.protocol import Encoded, Recogniser
from auricle.base.clock import clock
from auricle.base.languages import language_name
from auricle.runtime.workers import Job

_VOTERS = 3
_SHORTEST_VOTER_SECONDS = 4.0
# The share of the vote above which the winner is more than a guess.
_MAJORITY = 0.5
# A stretch is in another language if that gets this many times the winner's vote in it, and the
# weight of this much speech.
_OUTVOTED, _CLEAR_VOTE_SECONDS = 5.0, 3.0


class DetectedLanguage(NamedTuple):
    """The language to decode in, and what the user must be told if that choice stands."""

    code: str
    warnings: tuple[str, ...]


def detect_language(
    recogniser: Recogniser, sample: Sequence[Encoded], job: Job
) -> DetectedLanguage:
    """Let stretches of the `sample` vote, each weighted by its seconds of speech.

    A model that is made for one language keeps it, and the vote only gives a warning.
    """
    voters = _voters(recogniser, sample, job)
    probs = [recogniser.language_probs(voter, job) for voter in voters]
    codes = list(probs[0])
    votes = np.array([[own[code] for code in codes] for own in probs], float)
    votes *= [[voter.window.speech_seconds()] for voter in voters]
    totals = votes.sum(axis=0)
    winner, share = codes[int(totals.argmax())], float(totals.max() / max(totals.sum(), 1e-9))
    language = recogniser.capabilities.language or winner
    warnings = _warnings(recogniser.capabilities, winner, share)
    for vote, voter in zip(votes, voters, strict=True):
        if vote.max() > max(_OUTVOTED * vote[totals.argmax()], _CLEAR_VOTE_SECONDS):
            own = language_name(codes[int(vote.argmax())])
            warnings.append(
                f"the speech from {clock(voter.window.start)} sounds like {own}, "
                f"but all is taken for {language_name(language)}"
            )
    return DetectedLanguage(language, tuple(warnings))


def _voters(recogniser: Recogniser, sample: Sequence[Encoded], job: Job) -> list[Encoded]:
    """Windows spread over the sample. Where there are few, the longest votes in two parts.

    A model goes by the start of a window, which may be a greeting in another language.
    """
    longest = max((encoded.window for encoded in sample), key=len)
    if len(sample) >= _VOTERS or longest.seconds < 2 * _SHORTEST_VOTER_SECONDS:
        return list(sample[:: max(len(sample) // _VOTERS, 1)])
    parts = longest.split(longest.seconds / 3, (2.0, longest.seconds / 2))
    others = [encoded for encoded in sample if encoded.window is not longest]
    return [*others, *(recogniser.encode(part, job).without_output() for part in parts)]


def _warnings(capabilities: Capabilities, winner: str, share: float) -> list[str]:
    name = language_name(winner)
    if capabilities.language is None:
        caveats = [capabilities.caveats[winner]] if winner in capabilities.caveats else []
        unclear = f"the language is unclear, and was taken for {name}; if that is wrong, give it"
        return caveats + ([unclear] if share < _MAJORITY else [])
    if winner == capabilities.language or share <= _MAJORITY:
        return []
    remedy = "choose a multilingual model" if capabilities.only_language else "give the language"
    return [
        f"the speech sounds like {name}, but this model is made for "
        f"{language_name(capabilities.language)} and took it for that; if the text is wrong, "
        f"{remedy}"
    ]
