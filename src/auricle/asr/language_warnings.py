"""What the user must be told about the language that a recording was taken for."""

from collections.abc import Sequence
from itertools import islice

from auricle.asr.capabilities import Capabilities
from auricle.asr.language import CODES, Evidence, Vote
from auricle.base.clock import clock
from auricle.base.languages import language_name

# The certainty above which a vote is more than a guess.
_MAJORITY = 0.5


def language_warnings(
    capabilities: Capabilities, vote: Vote, voters: Sequence[Evidence], *, asked: bool
) -> tuple[str, ...]:
    """A model that is made for one language keeps it unless others are `asked` for, and warns."""
    name, own = language_name(vote.code), None if asked else capabilities.language
    if own is None:
        is_guess = vote.certainty < _MAJORITY and not all(x.is_sure() for x in voters)
        unclear = f"the language is unclear, and was taken for {name}; if that is wrong, give it"
        found = (
            capabilities.caveats.get(vote.code),
            unclear if is_guess else None,
        )
        return tuple(filter(None, found))
    if vote.code != own and vote.certainty > _MAJORITY:
        remedy = (
            "choose a multilingual model" if capabilities.only_language else "give the language"
        )
        return (
            f"the speech sounds like {name}, but this model is made for {language_name(own)} and "
            f"took it for that; if the text is wrong, {remedy}",
        )
    others = (
        (evidence.window[frames].start, code)
        for evidence in voters
        for frames, code in zip(evidence.stretches, evidence.labels(own, CODES), strict=True)
        if code != own
    )
    return tuple(
        f"the speech from {clock(start)} sounds like {language_name(code)}, "
        f"but all is taken for {language_name(own)}"
        for start, code in islice(others, 1)
    )
