"""What a client can set for a session, in the shape of OpenAI's `session.audio.input`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from auricle.audio.blocks import RATES
from auricle.server.errors import RequestError
from auricle.server.models import OPENAI_LIVE_MODELS

_Milliseconds = Annotated[int, Field(ge=0, le=10_000)]


class Format(BaseModel):
    """Mono samples: 16-bit at `rate`, or G.711 at 8 kHz."""

    type: Literal["audio/pcm", "audio/pcmu", "audio/pcma"] = "audio/pcm"
    rate: Annotated[int, Field(ge=RATES[0], le=RATES[-1])] = 24_000


class Transcription(BaseModel):
    """The model, and what it is told of the speech."""

    model: str | None = None
    language: str | None = None
    languages: list[str] | None = None
    keywords: list[str] | None = None
    prompt: str | None = None


class TurnDetection(BaseModel):
    """When the server ends a turn. Both types go by pauses alone."""

    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    threshold: Annotated[float, Field(ge=0, le=1)] = 0.5
    prefix_padding_ms: _Milliseconds = 300
    silence_duration_ms: _Milliseconds = 500


class Settings(BaseModel):
    """All of a session's settings. Without `turn_detection`, the client commits each turn."""

    format: Format = Format()
    transcription: Transcription = Transcription()
    turn_detection: TurnDetection | None = TurnDetection()

    def updated(self, session: Any) -> Self:
        """With the `session` of a client's `session.update`. What it leaves out stays."""
        try:
            update = _Update.model_validate(session)
            given, kept = update.audio.input, self.model_dump()
            named = given.get("transcription") or {}
            if named.keys() & {"language", "languages"}:
                kept["transcription"] |= {"language": None, "languages": None}
            if named.get("model") in OPENAI_LIVE_MODELS:
                kept["turn_detection"] = None
            for name, fields in given.items():
                if fields is not None:
                    stated = {field: x for field, x in fields.items() if x is not None}
                    kept[name] = (kept.get(name) or {}) | stated
                elif name == "turn_detection":
                    kept[name] = None
            settings = self.model_validate(kept)
        except ValidationError as error:
            fault = error.errors()[0]
            inside = () if error.title == _Update.__name__ else ("audio", "input")
            param = ".".join(map(str, ("session", *inside, *fault["loc"])))
            raise RequestError(400, f"{param}: {fault['msg']}", "invalid_value", param) from None
        if update.include:
            message = "logprobs are not offered"
            raise RequestError(400, message, "unsupported_value", "session.include")
        return settings


class _Audio(BaseModel):
    input: dict[str, dict[str, Any] | None] = {}


class _Update(BaseModel):
    type: Literal["transcription"] = "transcription"
    audio: _Audio = _Audio()
    include: list[str] | None = None
