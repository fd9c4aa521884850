"""A version for reading: without fillers, stutters and false starts."""

from dataclasses import replace
from functools import cache

from auricle.base.function_words import FUNCTION_WORDS
from auricle.base.languages import LANGUAGES
from auricle.editing.disfluencies import Disfluencies, Spoken
from auricle.editing.lists import Report, log
from auricle.editing.segments import with_words
from auricle.transcript import Segment, Transcript
from auricle.transcript.word_times import whole_words

_SAMPLE_CHARACTERS = 20_000
_rules = cache(Disfluencies)


def clean(transcript: Transcript, *, report: Report = log) -> Transcript:
    """Remove what was not meant to be said, by each segment's language. In doubt a word stays."""
    main = transcript.language or _language_of(transcript.text)
    languages = [segment.language or main for segment in transcript.segments]
    if lacking := sorted(set(languages) - FUNCTION_WORDS.keys()):
        names = ", ".join(LANGUAGES.get(code, code).title() for code in lacking)
        report(f"cleaning has no word lists for {names}, and removes only the commonest fillers")
    cleaned = map(_cleaned, transcript.segments, map(_rules, languages))
    return replace(transcript, segments=tuple(filter(None, cleaned)))


def _language_of(text: str) -> str:
    import py3langid

    return str(py3langid.classify(text[:_SAMPLE_CHARACTERS].lower())[0])


def _cleaned(segment: Segment, rules: Disfluencies) -> Segment | None:
    """None if nothing of it is left."""
    before = [Spoken.of(word) for word in whole_words(segment)]
    said = [replace(word, core=rules.unstuttered(word.core)) for word in before]
    for index in reversed([n for n in range(len(said)) if rules.is_filler(said, n)]):
        _mend_before(said, index, rules)
        _remove(said, index, 1)
    index = 0
    while index < len(said):
        if count := rules.abandoned(said, index):
            _remove(said, index, count)
            index = max(index - 3, 0)  # That may have brought two tries together.
        else:
            index += 1
    if said == before:
        return segment
    if not said:
        return None
    words = [replace(x.word, word=x.space + x.opening + x.core + x.closing) for x in said]
    if segment.words:
        start, end = min(word.start for word in words), max(word.end for word in words)
        segment = replace(segment, start=start, end=end)
    return with_words(segment, words)


def _mend_before(said: list[Spoken], index: int, rules: Disfluencies) -> None:
    """Give the word before a filler its full stop, or take the comma that only set it off."""
    if not index or (before := said[index - 1]).closing not in ("", ","):
        return
    filler = said[index]
    if filler.ends_sentence or index == len(said) - 1:
        said[index - 1] = replace(before, closing=filler.closing)
    elif before.key in rules.small and filler.closing == ",":
        said[index - 1] = replace(before, closing="")


def _remove(said: list[Spoken], first: int, count: int) -> None:
    """The next word gets the opening mark of those that go, and their capital."""
    gone = said[first]
    del said[first : first + count]
    if first < len(said):
        following, core = said[first], said[first].core
        opens = not first or said[first - 1].ends_sentence
        if opens and gone.core[:1].isupper() and core.islower():
            core = core[0].upper() + core[1:]
        opening = following.opening or gone.opening
        said[first] = replace(following, space=gone.space, opening=opening, core=core)
