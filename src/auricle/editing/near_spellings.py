"""What is left in a transcript that looks like a name: a part of it, or another spelling."""

from collections import defaultdict
from collections.abc import Iterator

from auricle.base.clock import clock
from auricle.editing.matching import tokens
from auricle.transcript import Transcript

# RapidFuzz's ratio, from 0 to 100, from which a text is like a name: any word, one that always has
# a capital, and two words in a row.
_ANY_WORD, _CAPITALISED, _TWO_WORDS = 80, 60, 86
_SHORTEST = 3


class NearSpellings:
    """The words of one transcript, to be held against names."""

    def __init__(self, transcript: Transcript) -> None:
        # For each run of up to three tokens, by its length and letters: its spellings and places.
        self._seen = [defaultdict[str, list[tuple[str, str]]](list) for _ in range(3)]
        texts = [(x.text, f"at {clock(x.start)}") for x in transcript.segments]
        for text, place in [*texts, *((name, "as a speaker") for name in transcript.speakers)]:
            parts = tokens(text)
            for extra, seen in enumerate(self._seen):
                for first in range(len(parts) - extra):
                    run = parts[first : first + extra + 1]
                    spelling = " ".join(text[run[0].start : run[-1].end].split())
                    if extra < 2 or " " not in spelling:
                        seen["".join(x.keys[0] for x in run)].append((spelling, place))

    def of(self, name: str, ignored: set[str]) -> list[str]:
        """Each near spelling with its first place, the nearest first, but for `ignored` keys."""
        best = dict[tuple[str, str], float]()
        for score, key, places in self._like(name):
            if key not in ignored:
                spelling, place = places[0]
                found = (
                    spelling,
                    place if len(places) == 1 else f"{len(places)} times, first {place}",
                )
                best[found] = max(score, best.get(found, 0))
        return [f"{text!r} ({place})" for text, place in sorted(best, key=lambda x: -best[x])]

    def _like(self, name: str) -> Iterator[tuple[float, str, list[tuple[str, str]]]]:
        from rapidfuzz import fuzz, process

        parts, words = [token.keys[0] for token in tokens(name)], self._seen[0]
        whole = "".join(parts)
        for part in dict.fromkeys([whole, *(x for x in parts if len(x) >= _SHORTEST)]):
            for key, places in words.items():
                is_name = not any(text[0].islower() for text, _ in places)
                score = fuzz.ratio(part, key) if len(key) >= _SHORTEST else 0
                if part in key and (is_name or len(part) > _SHORTEST + 1):
                    score = max(score, _ANY_WORD)
                is_long = len(key) > _SHORTEST or key == part
                if (is_name and score >= _CAPITALISED) or (is_long and score >= _ANY_WORD):
                    yield score, key, places
            # Where each character is a token, one other character in three is still near.
            least = _CAPITALISED if len(parts) == len(name) > 2 else _TWO_WORDS
            for runs in self._seen[1:]:
                near = process.extract(part, list(runs), scorer=fuzz.ratio, score_cutoff=least)
                for key, score, _ in near:
                    if not any(
                        x.keys[0] in parts for x in tokens(runs[key][0][0]) if x.end - x.start > 1
                    ):
                        yield score, key, runs[key]
