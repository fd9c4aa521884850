"""Finding the files in a folder, and which names on two sides mean the same recording."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from auricle.errors import OptionError, warn

# A warning lists this many names after the first, and counts the others.
_MAX_NAMED = 20
# What file managers, office programs and `auricle batch` leave in a folder.
_CLUTTER = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini|__macosx|failures\.jsonl", re.IGNORECASE)
_SUFFIX = re.compile(r"\.([a-z][a-z0-9]{1,3}|3g[p2])$")


def files_below(folder: Path, skipping: Path | None = None) -> Iterator[Path]:
    """Yield a folder's files in order, through subfolders and links, except under `skipping`."""
    skipped = skipping.resolve() if skipping else None

    def walk(inner: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        for path in sorted(inner.iterdir()):
            if _CLUTTER.fullmatch(path.name) or (real := path.resolve()) in (skipped, *above):
                continue
            yield from walk(path, (*above, real)) if path.is_dir() else [path]

    return walk(folder, (folder.resolve(),))


def canonical_name(name: str) -> str:
    """A name in one form whichever system stored it, with `_` for spaces as in a file id."""
    return "_".join(unicodedata.normalize("NFC", name).replace("\\", "/").split())


def match_names(names: Collection[str], others: Collection[str]) -> dict[str, str]:
    """For each of `names` that has one, its counterpart among `others`.

    Equal names pair first, then those spelt alike, and last those of which one only adds folders
    or a suffix, as `mon/call` and `call.wav` do to `call`.
    """
    pairs = {name: name for name in names if name in others}
    for key in (canonical_name, _caseless):
        pairs |= _unique(names, others, pairs, key, lambda _: ())
    guessed = _unique(names, others, pairs, _caseless, _shortened)
    warn_of_names(
        [f"{a} with {b}" for a, b in guessed.items()], "recordings pair by part of their names"
    )
    return pairs | guessed


def warn_of_names(names: Collection[str], what: str) -> None:
    """Warn, if there are any `names`, with their number, `what` is so of them, and the names."""
    if names:
        first, *rest = sorted(names)
        more = f" and {len(rest) - _MAX_NAMED} more" if len(rest) > _MAX_NAMED else ""
        others = f", besides {', '.join(rest[:_MAX_NAMED])}{more}" if rest else ""
        warn(f"{len(names)} {what}; one is {first}{others}")


def _caseless(name: str) -> str:
    return canonical_name(name).casefold()


def _shortened(name: str) -> set[str]:
    """The name without any number of its leading folders, with and without its suffix."""
    parts = name.split("/")
    tails = {"/".join(parts[start:]) for start in range(len(parts))}
    return tails | {_SUFFIX.sub("", tail) for tail in tails}


def _unique(
    names: Collection[str],
    others: Collection[str],
    taken: dict[str, str],
    key: Callable[[str], str],
    shorter: Callable[[str], Collection[str]],
) -> dict[str, str]:
    """The pairs not yet `taken` where one's key is the other's, or a `shorter` form of it."""

    def links(these: Collection[str], those: Collection[str]) -> set[tuple[str, str]]:
        by_key = defaultdict(list)
        for name in those:
            by_key[key(name)].append(name)
        return {(a, b) for a in these for form in (key(a), *shorter(key(a))) for b in by_key[form]}

    names, others = set(names) - taken.keys(), set(others) - set(taken.values())
    pairs = sorted(links(names, others) | {(a, b) for b, a in links(others, names)})
    for side in (0, 1):
        for name, count in Counter(pair[side] for pair in pairs).items():
            if count > 1:
                rivals = " or ".join(pair[1 - side] for pair in pairs if pair[side] == name)
                raise OptionError(f"{name} could be {rivals}; give it the whole name of one")
    return dict(pairs)
