"""A transcript in the shapes of OpenAI's audio API."""

import json
import math
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import count, product
from string import ascii_uppercase
from typing import Any

from auricle.base.languages import LANGUAGES
from auricle.base.text import joined
from auricle.transcript import Segment, Transcript

Json = dict[str, Any]
# Proxies take no more than 4 kB of headers.
_MOST_HEADER_BYTES = 3000
# The floor of a word's probability, as 0 has no logarithm.
_LEAST_PROBABILITY = 1e-4


def warnings_field(warnings: Sequence[str]) -> Json:
    """The field `warnings` to merge into a JSON body. Empty if there are none."""
    return {"warnings": list(warnings)} if warnings else {}


def warnings_header(warnings: Sequence[str]) -> dict[str, str]:
    """The header that lists the warnings as JSON. Those that do not fit are only counted."""
    kept = len(warnings)
    while True:
        left = [f"and {len(warnings) - kept} more warnings"] if kept < len(warnings) else []
        if len(text := json.dumps([*warnings[:kept], *left])) <= _MOST_HEADER_BYTES:
            return {"X-Auricle-Warnings": text} if warnings else {}
        kept -= 1


def languages_field(segments: Iterable[Segment]) -> Json:
    """The field `languages` to merge into a JSON body: each that was spoken, in order."""
    codes = dict.fromkeys(segment.language for segment in segments if segment.language)
    return {"languages": [{"code": code} for code in codes]}


def delta(before: str, text: str) -> str:
    """`text` as it is added to `before`: with a space, if its script has any."""
    return joined([before, text])[len(before) :]


def plain_json(transcript: Transcript) -> Json:
    """The body for the format `json`: the text, its languages, and the audio's whole seconds."""
    usage = {"type": "duration", "seconds": math.ceil(transcript.duration)}
    body = {"text": transcript.text, "usage": usage} | languages_field(transcript.segments)
    return body | warnings_field(transcript.warnings)


def verbose_json(transcript: Transcript, task: str, granularities: Collection[str]) -> Json:
    """The body for `verbose_json`, with times in seconds for each "segment", "word" or both."""
    language = "english" if task == "translate" else LANGUAGES.get(transcript.language or "", "")
    body = {"task": task, "language": language, "duration": transcript.duration}
    body |= plain_json(transcript)
    if "segment" in granularities:
        body["segments"] = [_segment(*numbered) for numbered in enumerate(transcript.segments)]
    if "word" in granularities:
        words = transcript.words
        body["words"] = [{"word": x.word.strip(), "start": x.start, "end": x.end} for x in words]
    return body


def diarized_json(transcript: Transcript, known: Collection[str]) -> Json:
    """The body for `diarized_json`. Speakers who are not `known` by name are A, B and so on."""
    letters = (letter for letter in _letters() if letter not in known)
    names = {name: name if name in known else next(letters) for name in transcript.speakers}
    segments = [
        {
            "type": "transcript.text.segment",
            "id": f"seg_{number}",
            "start": segment.start,
            "end": segment.end,
            "text": segment.text,
            "speaker": names.get(segment.speaker or "", "A"),
            **_emotion(segment),
        }
        for number, segment in enumerate(transcript.segments)
    ]
    body = {"task": "transcribe", "duration": transcript.duration, "segments": segments}
    return body | plain_json(transcript)


def _segment(number: int, segment: Segment) -> Json:
    text = segment.text.encode(errors="replace")
    logs = [math.log(max(word.probability, _LEAST_PROBABILITY)) for word in segment.words]
    return {
        "id": number,
        "seek": 0,
        "start": segment.start,
        "end": segment.end,
        "text": "".join(word.word for word in segment.words),
        "tokens": [],
        "temperature": 0.0,
        "avg_logprob": sum(logs) / len(logs),
        "compression_ratio": len(text) / len(zlib.compress(text)),
        # What the guards took for no speech is already gone.
        "no_speech_prob": 0.0,
        **({"speaker": segment.speaker} if segment.speaker else {}),
        **_emotion(segment),
    }


def _emotion(segment: Segment) -> Json:
    return {"emotion": asdict(segment.emotion)} if segment.emotion else {}


def _letters() -> Iterator[str]:
    """A to Z, then AA, AB and so on, without end."""
    return ("".join(x) for length in count(1) for x in product(ascii_uppercase, repeat=length))
