"""Scoring outputs against a user's own references, file against file or folder against folder."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from auricle.base.clock import Span
from auricle.base.text import joined
from auricle.errors import OptionError
from auricle.evaluation.alignment import Alternatives, Edits, Omissible, Token, Unscored, edits
from auricle.evaluation.annotations import Annotation, Entry, by_recording, read_entries
from auricle.evaluation.normalisers import Normaliser, TextNormaliser, choose_normaliser
from auricle.evaluation.pairing import match_names, warn_of_names
from auricle.evaluation.regions import drop_words_in, is_split
from auricle.evaluation.speakers import ErrorSeconds, SpeakerErrors, error_seconds
from auricle.evaluation.words import WordErrors, speaker_edits
from auricle.formats import stm
from auricle.transcript import Segment

Pair = tuple[Annotation, Annotation]
"""The reference and the output for one recording."""


@dataclass(frozen=True)
class Scores:
    """WER, cpWER and DER, pooled over recordings. Each is None if no pair has what it needs."""

    wer: WordErrors | None
    cpwer: WordErrors | None
    der: SpeakerErrors | None
    counts: list[tuple[int, int]]
    """The true and the found number of speakers of each recording."""
    normalisers: list[str] = field(default_factory=list)
    """The name of the normaliser that was used for each recording with words."""


class ErrorCounts(NamedTuple):
    """One recording's errors in words and seconds, which can be added up."""

    wer: Edits | None
    cpwer: Edits | None
    der: ErrorSeconds | None
    counts: tuple[int, int] | None
    normaliser: str | None


def score(
    pairs: Sequence[Pair],
    collar: float = 0.5,
    normaliser: Normaliser = "auto",
    *,
    language: str | None = None,
) -> Scores:
    """Score the pairs of `paired` together. `collar` is in seconds, half on each side of a border.

    Without a `language`, each recording's is the one that it states, or is identified.
    """
    return pooled([count_errors(pair, collar, normaliser, language) for pair in pairs])


def pooled(error_counts: Collection[ErrorCounts]) -> Scores:
    """Turn the errors of several recordings into rates over all their words and seconds."""
    wer, cpwer = [x.wer for x in error_counts if x.wer], [x.cpwer for x in error_counts if x.cpwer]
    der = [x.der for x in error_counts if x.der]
    return Scores(
        WordErrors.pooled(wer) if wer else None,
        WordErrors.pooled(cpwer) if cpwer else None,
        SpeakerErrors.pooled(der) if der else None,
        [x.counts for x in error_counts if x.counts],
        [x.normaliser for x in error_counts if x.normaliser],
    )


def count_errors(
    pair: Pair, collar: float, normaliser: Normaliser, language: str | None
) -> ErrorCounts:
    """Count one recording's errors, for each score that both sides have the data for."""
    true, found = pair
    wer = cpwer = der = counts = name = None
    if true.turns is not None and found.turns is not None:
        der = error_seconds(true.turns, found.turns, collar, true.excluded_turns)
        counts = true.speakers, found.speakers
    if true.segments is not None and found.segments is not None:
        true, found = true.with_spoken_prefixes(found), found.with_spoken_prefixes(true)
        stated = true.language or found.language
        rules = choose_normaliser(true.text, found.text, normaliser, language, stated)
        name, regions = rules.name, true.excluded_words
        if found.kind == ".txt":
            expected = _tokens_around(regions, true, rules)
        else:
            expected = _tokens(true.text, true.kind, rules)
            if regions:
                found = replace(found, segments=drop_words_in(found.segments or (), regions))
        wer = edits(expected, _tokens(found.text, found.kind, rules))
        if true.attributed and found.attributed:
            sides = ([_tokens(text, x.kind, rules) for text in x.by_speaker] for x in (true, found))
            cpwer = speaker_edits(*sides)
    return ErrorCounts(wer, cpwer, der, counts, name)


def _tokens(text: str, kind: str, rules: TextNormaliser) -> list[Token]:
    """Normalise a text, with the markup of an STM as choices if `kind` is `.stm`."""
    found: list[Token] = []
    for part in stm.parts(text) if kind == ".stm" else [text]:
        match part:
            case stm.Alternation(texts):
                found.append(Alternatives(tuple(tuple(rules.words(text)) for text in texts)))
            case stm.OptionalWord(word):
                found += [Omissible(word, counted=True) for word in rules.words(word)]
            case _:
                found += rules.tokens(part)
    return found


def _tokens_around(
    regions: Sequence[Span], reference: Annotation, rules: TextNormaliser
) -> list[Token]:
    """The reference's tokens with each excluded region marked, for an output without times."""
    between: list[list[str]] = [[] for _ in range(len(regions) + 1)]
    for segment in reference.segments or ():
        between[bisect_right(regions, (segment.start, segment.end))].append(segment.text)
    marked = ([Unscored(), *_tokens(joined(x), reference.kind, rules)] for x in between)
    return [token for tokens in marked for token in tokens][1:]


def paired(references: Path, outputs: Path) -> dict[str, Pair]:
    """Read references and outputs, each a file or a folder, and pair them by recording.

    A reference with no output gets an empty one and counts as missed, or it would cost nothing.
    """
    references, outputs = Path(references), Path(outputs)
    true, found = _sides(references, outputs)
    if len(true) == len(found) == 1 and references.is_file() and outputs.is_file():
        names = dict(zip(true, found, strict=True))
    else:
        names = match_names(true, found)
    if not names:
        raise OptionError(f"{outputs}: holds no recording that is named as one in {references}")
    if references.is_dir() and outputs.is_file() and len(found) == 1:
        true = {name: true[name] for name in names}
    warn_of_names(true.keys() - names.keys(), "recordings have no output and count as missed")
    warn_of_names(found.keys() - set(names.values()), "outputs have no reference and are left out")

    nothing = _empty_like([found[name] for name in names.values()])
    pairs = {}
    for name in sorted(true):
        output = found[names[name]] if name in names else nothing
        if not (output.text or output.turns):
            output = nothing
        elif output.segments is None and output.kind == ".json":
            output = replace(output, segments=nothing.segments)
        pairs[name] = true[name], output
    _warn_of_gaps(pairs)
    return pairs


def _sides(references: Path, outputs: Path) -> tuple[dict[str, Annotation], dict[str, Annotation]]:
    """Read the references and the outputs. One side's folder may lie inside the other's."""
    true, found = read_entries(references, outputs), read_entries(outputs, references)
    if references.is_file():
        true = [_with_folders(entry, found) for entry in true]
    if outputs.is_file():
        found = [_with_folders(entry, true) for entry in found]
    return by_recording(true, [x.name for x in found]), by_recording(found, [x.name for x in true])


def _with_folders(entry: Entry, others: Sequence[Entry]) -> Entry:
    """Name the file `out/mon/call.json` `mon/call`, if the other side has such a recording."""
    if not entry.alone:
        return entry
    names, parts = {x.name for x in others}, entry.path.absolute().with_suffix("").parts
    tails = ("/".join(parts[start:]) for start in range(1, len(parts)))
    return entry._replace(name=next((tail for tail in tails if tail in names), entry.name))


def _empty_like(outputs: Sequence[Annotation]) -> Annotation:
    """An empty output that takes part in the same scores as the others."""
    outputs = [output for output in outputs if output.text or output.turns] or outputs
    segments: list[Segment] | None = None
    if any(output.segments is not None for output in outputs):
        segments = [] if any(output.attributed for output in outputs) else [Segment(0, 0, "")]
    return Annotation(segments, [] if any(output.turns is not None for output in outputs) else None)


def _warn_of_gaps(pairs: dict[str, Pair]) -> None:
    """Warn of recordings that a total leaves out, and of words whose times must be guessed."""
    lacking = {
        "WER, as one side has no text": lambda x: x.segments is None,
        "cpWER, as one side has no text with speakers": lambda x: not x.attributed,
        "DER, as one side has no turns": lambda x: x.turns is None,
    }
    for score_and_cause, lacks in lacking.items():
        names = [name for name, pair in pairs.items() if any(map(lacks, pair))]
        if len(names) < len(pairs):
            warn_of_names(names, f"recordings are left out of the {score_and_cause}")
    guessed = [name for name, pair in pairs.items() if _needs_word_times(*pair)]
    warn_of_names(
        guessed, "outputs have no word times, so what they say in excluded regions is estimated"
    )


def _needs_word_times(reference: Annotation, output: Annotation) -> bool:
    """Whether the output lacks the word times to tell what it says in excluded regions."""
    regions = reference.excluded_words
    return bool(regions) and any(
        segment.text and not segment.words and (output.kind == ".txt" or is_split(segment, regions))
        for segment in output.segments or ()
    )
