"""Reading SRT and VTT as editors save them, with their speakers.

The libraries for these formats pass over a cue whose times are mistyped, or take those for text.
Here every word is read, or the line is named.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from auricle.base.clock import LATEST
from auricle.base.text import joined, one_line, without_direction_marks
from auricle.base.text_files import read_text
from auricle.errors import FormatError
from auricle.formats.labels import WORD_JOINER, split_labels
from auricle.transcript import Segment, Transcript

SUFFIXES = (".srt", ".vtt")
_MOST_BYTES = 32 * 2**20
_TIME = r"(?:([0-9]{1,4}):)?([0-5]?[0-9]):([0-5]?[0-9])(?:[.,]([0-9]{1,9}))?"
_TIMING = re.compile(rf"{_TIME} ?(?:--?>|[–—]>|→) ?{_TIME}(?: .*)?")
_MISTYPED = re.compile(
    r"-?[0-9][0-9:.,]{3,}\S{0,9} ?-->|.{0,20}--> ?[0-9]+:[0-9]"
    r"|[0-9:]{5,12}[.,][0-9]{1,3}\W{1,6}[0-9:]{5,12}[.,][0-9]{1,3}$"
)
_OTHER_BLOCK = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?(?: ([^<>]*))?>|</v>")
_INNER_TIME = r"<[0-9:]+\.[0-9]{3}>"
# Only the tags that players know. What else stands in angle brackets is the user's text.
_MARKUP = re.compile(
    rf"</?(?:[ibusc]|ruby|rt)(?:\.[^\s<>]*)?>|</?(?:font|lang|span)(?: [^<>]*)?>|{_INNER_TIME}",
    re.IGNORECASE,
)
_BREAK = re.compile(r"<br ?/?>")
# SubStation's styles, line breaks and hard spaces, which editors leave in SRT.
_STYLE, _SPACE = re.compile(r"\{\\[^{}]*\}"), re.compile(r"\\[Nh]")


@dataclass
class _Cue:
    start: float
    end: float
    lines: list[str] = field(default_factory=list)


def read(path: Path) -> Transcript:
    """A segment for each cue, or for each speaker in it. Words have no times of their own."""
    if len(text := read_text(path)) > _MOST_BYTES:
        raise FormatError(
            f"{path}: larger than the limit of {_MOST_BYTES // 2**20} MiB for subtitles"
        )
    lines = [" ".join(one_line(x).split()) for x in without_direction_marks(text).split("\n")]
    is_vtt = path.suffix.lower() == ".vtt" or text.lstrip().startswith("WEBVTT")
    try:
        cues = sorted(_cues(lines, is_vtt), key=lambda cue: cue.start)
    except FormatError as error:
        raise FormatError(f"{path}: {error}") from error
    parts = [list(_voiced_lines(cue, is_vtt)) for cue in cues]
    if re.search(f"{_INNER_TIME}<c>", text):
        _drop_rolled_lines(parts)
    if not any(speaker for part in parts for speaker, _ in part):
        parts = _by_labels(parts)
    found = [x for cue, part in zip(cues, parts, strict=True) for x in _segments(cue, part)]
    return Transcript(tuple(found), duration=max((cue.end for cue in cues), default=0.0))


def _cues(lines: list[str], is_vtt: bool) -> Iterator[_Cue]:
    cue, is_skipping, are_numbered = None, False, False
    for number, (before, line, after) in enumerate(
        zip(["", *lines], lines, [*lines[1:], ""], strict=False), 1
    ):
        opens_cue = _TIMING.fullmatch(after) or _MISTYPED.match(after)
        if timing := _TIMING.fullmatch(line):
            start, end = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])
            if not start <= end <= LATEST:
                raise FormatError(f"line {number}: the cue ends before it starts, or far too late")
            are_numbered |= before.isdecimal() and not cue
            yield (cue := _Cue(start, end))
            is_skipping = False
        elif _MISTYPED.match(line) and not is_skipping:
            raise FormatError(
                f"line {number}: the times must be like 00:01:02,500 --> 00:01:04,000"
            )
        elif not line or (not before and is_vtt and _OTHER_BLOCK.match(line)):
            is_skipping = bool(line)
        elif is_skipping or (opens_cue and _is_identifier(line, before, is_vtt, are_numbered)):
            continue
        elif cue is None:
            raise FormatError(f"line {number}: text before the times of any cue; is it SRT or VTT?")
        elif line.isdecimal() and not before and after and are_numbered:
            raise FormatError(f"line {number + 1}: a cue's number is not followed by its times")
        else:
            cue.lines += _BREAK.split(line)


def _is_identifier(line: str, before: str, is_vtt: bool, are_numbered: bool) -> bool:
    """Whether the line before a cue's times names that cue, and is not the last one's text."""
    return (line.isdecimal() and (are_numbered or not before)) or (is_vtt and not before)


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    whole = 3600 * int(hours or 0) + 60 * int(minutes) + int(seconds)
    return round(float(f"{whole}.{fraction or 0}"), 3)


_Line = tuple[str | None, str]
"""A speaker, if one is known, and a text."""


def _voiced_lines(cue: _Cue, is_vtt: bool) -> Iterator[_Line]:
    def plain(text: str) -> str:
        text = _MARKUP.sub("", text)
        text = html.unescape(text) if is_vtt else _SPACE.sub(" ", _STYLE.sub("", text))
        return " ".join(without_direction_marks(text).split())

    speaker = None
    for line in cue.lines:
        first, *rest = _VOICE.split(line) if is_vtt else [line]
        for index, text in enumerate([first, *rest[1::2]]):
            if index:
                speaker = plain(rest[2 * index - 2] or "") or None
            if text := plain(text):
                yield speaker, text


def _drop_rolled_lines(parts: list[list[_Line]]) -> None:
    """YouTube's own captions show each line again above the next."""
    last = None
    for part in parts:
        if part and part[0] == last:
            del part[0]
        last = part[-1] if part else last


def _by_labels(parts: list[list[_Line]]) -> list[list[_Line]]:
    """Speakers from the names before the lines. Each holds until the next."""
    labelled = iter(split_labels([text for part in parts for _, text in part]))
    found, speaker = list[list[_Line]](), None
    for part in parts:
        found.append([])
        for name, text in (next(labelled) for _ in part):
            found[-1].append((speaker := name or speaker, text))
    return found


def _segments(cue: _Cue, lines: list[_Line]) -> Iterator[Segment]:
    """Dashes before the lines of a cue only say that different people speak them."""
    is_dialogue = sum(text.startswith("-") for _, text in lines) > 1
    groups: list[tuple[str | None, list[str]]] = []
    for speaker, text in lines:
        is_dashed = is_dialogue and bool(re.match(r"-(?![0-9-])", text))
        if not groups or is_dashed or speaker != groups[-1][0]:
            groups.append((speaker, []))
        groups[-1][1].append(text[is_dashed:].replace(WORD_JOINER, "").strip())
    for speaker, texts in groups:
        if text := joined(texts):
            yield Segment(cue.start, cue.end, text, speaker and speaker.replace(WORD_JOINER, ""))
