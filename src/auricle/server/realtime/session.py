"""One realtime session: the client's events in, the server's events out."""

import base64
import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.errors import OptionError
from auricle.live.transcriber import LiveTranscriber
from auricle.server import responses
from auricle.server.errors import RequestError
from auricle.server.forms import asked_languages
from auricle.server.models import OPENAI_FILE_MODELS
from auricle.server.realtime.samples import START, STOP, SampleDecoder, TurnDetector
from auricle.server.realtime.settings import Settings
from auricle.server.responses import Json
from auricle.server.service import Service
from auricle.transcript import Segment

_BUFFER, _WORDS = "input_audio_buffer", "conversation.item.input_audio_transcription"
# A turn that is transcribed whole is held in memory.
_LONGEST_TURN_SECONDS = 600


def _new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(10)}"


@dataclass
class _Turn:
    """The audio since the last commit, and the words that were sent of it."""

    id: str = field(default_factory=lambda: _new_id("item"))
    waiting: list[Floats] = field(default_factory=list)
    """The samples that no model has got yet."""
    length: int = 0
    segments: list[Segment] = field(default_factory=list)
    text: str = ""


class Session:
    """Its methods run on one thread at a time, and `send` takes each event for the client.

    Under the name of one of OpenAI's file models, a turn is transcribed whole once it is
    committed. Under any other name its words are sent as they settle.
    """

    def __init__(
        self, service: Service, model: str, send: Callable[[Json], None], log: Json
    ) -> None:
        self._service, self._send, self._log = service, send, log
        self._id, self._settings = _new_id("sess"), Settings()
        self._turn = _Turn()
        self._previous_id: str | None = None
        self._live: LiveTranscriber | None = None
        self._decoder, self._received = SampleDecoder(self._settings.format), 0
        self._detector: TurnDetector | None = None
        self._uncommitted = False
        self._set_model(
            self._settings.updated({"audio": {"input": {"transcription": {"model": model}}}})
        )

    def start(self) -> None:
        """Send the first event."""
        self._set_detector()
        self._emit("session.created", session=self._described())

    def handle(self, messages: Sequence[str | None]) -> None:
        """Act on all messages that have arrived. A wrong one gets an error, and changes nothing."""
        for message in messages:
            event: Any = None
            try:
                event = _parsed(message)
                self._act(event)
            except (RequestError, OptionError) as error:
                self.fail(error, event and event.get("event_id"))
        self._feed()

    def finish(self) -> None:
        """Give the words of the turn that is under way, as the session ends."""
        if self._turn.length:
            self._commit(self._detector.cut() if self._detector else None)

    def fail(self, error: RequestError | OptionError, event_id: object = None) -> None:
        """Send an error. `event_id` is that of the client's event that caused it."""
        if isinstance(error, OptionError):
            error = RequestError(400, str(error), "invalid_value")
        cause = event_id[:512] if isinstance(event_id, str) else None
        self._emit("error", error=error.body["error"] | {"event_id": cause})

    def _act(self, event: Json) -> None:
        match event.get("type"):
            case "input_audio_buffer.append":
                self._append(event.get("audio"))
            case "input_audio_buffer.commit":
                if not self._uncommitted:
                    raise RequestError(400, "the buffer is empty", f"{_BUFFER}_commit_empty")
                self._commit(self._detector.cut() if self._detector else None)
            case "input_audio_buffer.clear":
                self._turn, self._uncommitted = _Turn(), False
                self._set_model(self._settings)
                self._set_detector()
                self._emit(f"{_BUFFER}.cleared")
            case "session.update":
                self._update(self._settings.updated(event.get("session")))
            case other:
                message = (
                    f"{other!r:.100} is no event of a transcription session, which takes "
                    f"session.update and {_BUFFER}.append, .commit and .clear"
                )
                raise RequestError(400, message, "invalid_event", "type")

    def _update(self, settings: Settings) -> None:
        before = self._settings
        if settings.transcription != before.transcription:
            self._set_model(settings)
        self._settings = settings
        if settings.format != before.format:
            self._decoder = SampleDecoder(settings.format)
        if settings.turn_detection != before.turn_detection:
            if self._detector and self._turn.length:
                self._add(self._detector.cut())
            self._set_detector()
        self._emit("session.updated", session=self._described())

    def _set_model(self, settings: Settings) -> None:
        """Take on the model and its options. It raises before anything has changed."""
        asked = settings.transcription
        name = self._service.models.listed(asked.model or "")
        options: dict[str, Any] = {
            "language": asked_languages([asked.language or ""], asked.languages or []),
            "vocabulary": asked.keywords or [],
            "prompt": asked.prompt,
            "speakers": "off",
        }
        pipeline = self._service.models.pipeline(name)
        live = pipeline.live(**options)  # It also checks the options.
        if self._turn.length and self._live:  # The last model still has words of this turn.
            self._feed()
            self._emit_words(self._live.flush())
        self._live = None if name in OPENAI_FILE_MODELS else live
        self._pipeline, self._options, self._told = pipeline, options, 0
        self._settings, self._log["model"] = settings, name

    def _set_detector(self) -> None:
        rules, activity = self._settings.turn_detection, self._service.activity
        self._detector = TurnDetector(activity.scanner(), rules, self._received) if rules else None

    def _append(self, audio: Any) -> None:
        try:
            data = base64.b64decode(audio, validate=True)
        except (TypeError, ValueError):
            raise RequestError(400, "audio must be base64", "invalid_value", "audio") from None
        samples = self._decoder.push(data)
        self._received, self._uncommitted = (
            self._received + len(samples),
            self._uncommitted or bool(data),
        )
        self._service.metrics.audio.inc(len(samples) / SAMPLE_RATE)
        self._log["audio_seconds"] = round(self._received / SAMPLE_RATE, 2)
        if (detector := self._detector) is None:
            self._add(samples)
            return
        for edge, part in detector.push(samples):
            if edge == START:
                start = _milliseconds(detector.position - len(part))
                self._emit(f"{_BUFFER}.speech_started", audio_start_ms=start, item_id=self._turn.id)
            self._uncommitted = True
            if edge == STOP:
                end = _milliseconds(detector.position)
                self._emit(f"{_BUFFER}.speech_stopped", audio_end_ms=end, item_id=self._turn.id)
                self._commit(part)
            else:
                self._add(part)

    def _add(self, samples: Floats) -> None:
        if not self._live and self._turn.length > _LONGEST_TURN_SECONDS * SAMPLE_RATE:
            self._commit(None)
            self._uncommitted = True
        self._turn.waiting.append(samples)
        self._turn.length += len(samples)

    def _feed(self) -> None:
        if self._live and self._turn.waiting:
            self._emit_words(self._live.feed(self._taken()))

    def _taken(self) -> Floats:
        waiting, self._turn.waiting = self._turn.waiting, []
        return np.concatenate([np.zeros(0, np.float32), *waiting])

    def _commit(self, last: Floats | None) -> None:
        turn, place = self._turn, {"previous_item_id": self._previous_id}
        if last is not None:
            turn.waiting.append(last)
            turn.length += len(last)
        self._emit(f"{_BUFFER}.committed", item_id=turn.id, **place)
        item = {"id": turn.id, "object": "realtime.item", "type": "message", "role": "user"}
        for stage in ("added", "done"):
            whole = item | {"status": "completed", "content": [{"type": "input_audio"}]}
            self._emit(f"conversation.item.{stage}", item=whole, **place)
        if self._live:
            self._feed()
            self._emit_words(self._live.flush())
            warnings, self._told = self._live.warnings[self._told :], len(self._live.warnings)
        else:
            transcript = self._pipeline.transcribe(self._taken(), **self._options)
            self._emit_words(transcript.segments)
            warnings = transcript.warnings
        self._emit(
            f"{_WORDS}.completed",
            item_id=turn.id,
            content_index=0,
            transcript=turn.text,
            usage={"type": "duration", "seconds": round(turn.length / SAMPLE_RATE, 2)},
            **responses.languages_field(turn.segments),
            **responses.warnings_field(warnings),
        )
        self._turn, self._previous_id, self._uncommitted = _Turn(), turn.id, False

    def _emit_words(self, segments: Sequence[Segment]) -> None:
        turn = self._turn
        for segment in segments:
            delta = responses.delta(turn.text, segment.text)
            turn.text += delta
            turn.segments.append(segment)
            self._emit(f"{_WORDS}.delta", item_id=turn.id, content_index=0, delta=delta)

    def _described(self) -> Json:
        settings: Json = self._settings.model_dump() | {"noise_reduction": None}
        if settings["format"]["type"] != "audio/pcm":
            del settings["format"]["rate"]
        named = {"id": self._id, "object": "realtime.transcription_session"}
        return named | {"type": "transcription", "audio": {"input": settings}}

    def _emit(self, kind: str, **fields: object) -> None:
        self._send({"type": kind, "event_id": _new_id("event"), **fields})


def _parsed(message: str | None) -> Json:
    try:
        if isinstance(event := json.loads(message or ""), dict):
            return event
    except (ValueError, RecursionError):
        pass
    raise RequestError(400, "each message must be text that holds a JSON object", "invalid_json")


def _milliseconds(samples: int) -> int:
    return samples * 1000 // SAMPLE_RATE
