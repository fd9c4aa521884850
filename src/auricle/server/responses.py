"""A transcript in the shapes of OpenAI's audio API."""

import json
import math
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from itertools import count, product
from string import ascii_uppercase
from typing import Any

from auricle.base.languages import LANGUAGES
from auricle.transcript import Segment, Transcript

Json = dict[str, Any]
# Proxies take no more than 4 kB of headers.
_MOST_HEADER_BYTES = 3000


def warnings_field(warnings: Sequence[str]) -> Json:
    return {"warnings": list(warnings)} if warnings else {}


def warnings_header(warnings: Sequence[str]) -> dict[str, str]:
    """The same list for answers that are not JSON. Those that do not fit are counted."""
    kept = len(warnings)
    while True:
        left = [f"and {len(warnings) - kept} more warnings"] if kept < len(warnings) else []
        if len(text := json.dumps([*warnings[:kept], *left])) <= _MOST_HEADER_BYTES:
            return {"X-Auricle-Warnings": text} if warnings else {}
        kept -= 1


def plain_json(transcript: Transcript) -> Json:
    usage = {"type": "duration", "seconds": math.ceil(transcript.duration)}
    return {"text": transcript.text, "usage": usage} | warnings_field(transcript.warnings)


def verbose_json(transcript: Transcript, task: str, granularities: Collection[str]) -> Json:
    language = "english" if task == "translate" else LANGUAGES.get(transcript.language or "", "")
    answer = {"task": task, "language": language, "duration": transcript.duration}
    answer |= plain_json(transcript)
    if "segment" in granularities:
        answer["segments"] = [_segment(*numbered) for numbered in enumerate(transcript.segments)]
    if "word" in granularities:
        words = transcript.words
        answer["words"] = [{"word": x.word.strip(), "start": x.start, "end": x.end} for x in words]
    return answer


def diarized_json(transcript: Transcript, known: Collection[str]) -> Json:
    """Speakers who are not `known` by name are A, B and so on."""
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
    return {
        "task": "transcribe",
        "duration": transcript.duration,
        "segments": segments,
    } | plain_json(transcript)


def _segment(number: int, segment: Segment) -> Json:
    text = segment.text.encode(errors="replace")
    logs = [math.log(max(word.probability, 1e-4)) for word in segment.words]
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
    return ("".join(x) for length in count(1) for x in product(ascii_uppercase, repeat=length))
