"""A request's form, checked before it waits for a worker."""

import base64
import io
import re
from collections.abc import Callable, Sequence
from typing import IO, Any, Self

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request

from auricle.audio.recording import open_recording
from auricle.base.files import named
from auricle.base.text import one_line
from auricle.options import Task, TranscribeOptions, checked_name, declarations, resolve
from auricle.server.errors import RequestError
from auricle.server.service import Service

OPENAI_MODELS = (
    "whisper-1",
    "gpt-transcribe",
    "gpt-4o-transcribe",
    "gpt-4o-mini-transcribe",
    "gpt-4o-transcribe-diarize",
)
_MOST_FIELDS, _MOST_FIELD_BYTES, _MOST_KNOWN = 256, 4 * 2**20, 8


def check_model(name: str, service: Service) -> None:
    """A name only ever stands for the model that is loaded."""
    if re.sub(r"-\d{4}-\d\d-\d\d$", "", name) not in (*OPENAI_MODELS, service.model):
        message = f"the model {name[:100]!r} is not served; use {service.model} or whisper-1"
        raise RequestError(404, message, "model_not_found", "model")


class Form:
    def __init__(self, fields: FormData) -> None:
        self._fields = fields
        if not isinstance(upload := fields.get("file"), UploadFile):
            raise RequestError(400, "the form needs a recording, as file", "missing_value", "file")
        self.name = one_line(re.split(r"[/\\]", upload.filename or "")[-1])[-200:] or "file"
        self.file = named(upload.file, self.name)
        self.track = self._whole("track")

    @classmethod
    async def read(cls, request: Request, service: Service) -> Self:
        """What is no audio, or says that it is too long, is refused at once."""
        parts = request.form(max_files=1, max_fields=_MOST_FIELDS, max_part_size=_MOST_FIELD_BYTES)
        form = cls(await request.state.cleanup.enter_async_context(parts))

        def probe() -> None:
            with open_recording(form.file, track=form.track) as recording:
                service.check_length(recording.stated_seconds or 0, form.name)

        await run_in_threadpool(probe)
        return form

    def texts(self, name: str) -> list[str]:
        values = (*self._fields.getlist(f"{name}[]"), *self._fields.getlist(name))
        return [value for value in values if isinstance(value, str) and value]

    def text(self, name: str, default: str = "") -> str:
        return next(iter(self.texts(name)), default)

    def choices(self, name: str, among: Sequence[str]) -> list[str]:
        """The first of `among` is the default."""
        if wrong := [value for value in self.texts(name) if value not in among]:
            message = f"{name} must be one of {', '.join(among)}, not {wrong[0][:100]!r}"
            raise RequestError(400, message, "invalid_value", name)
        return self.texts(name) or [among[0]]

    def flag(self, name: str) -> bool:
        return self.choices(name, ("false", "true", "False", "True", "0", "1"))[0] in (
            "true",
            "True",
            "1",
        )

    def number(self, name: str, default: float, least: float, most: float) -> float:
        try:
            if least <= (value := float(self.text(name, str(default)))) <= most:
                return value
        except ValueError:
            pass
        raise RequestError(
            400, f"{name} must be a number from {least} to {most}", "invalid_value", name
        )

    def _whole(self, name: str) -> int | None:
        if not (text := self.text(name).strip()):
            return None
        if not re.fullmatch(r"[0-9]{1,4}", text):
            raise RequestError(400, f"{name} must be a whole number", "invalid_value", name)
        return int(text)

    def keywords(self, task: Task, *, with_speakers: bool) -> TranscribeOptions:
        """The options that the form sets, by their own names or by OpenAI's."""
        self.number("temperature", 0, 0, 1)  # Nothing is sampled, so it changes nothing.
        if self.texts("include"):
            raise RequestError(400, "logprobs are not offered", "unsupported_value", "include")
        readers: dict[type, Callable[[str], Any]] = {
            bool: self.flag,
            int: self._whole,
            str: self.text,
        }
        given = {
            name: readers[option.text_type](name)
            for name, option in declarations(TranscribeOptions).items()
            if option.in_requests and self.texts(name)
        }
        languages = self.texts("language") or self.texts("languages")
        given["language"] = languages[0] if len(languages) == 1 else None
        given["prompt"] = " ".join([self.text("prompt"), ", ".join(self.texts("keywords"))])
        return resolve({"task": task, "speakers": "auto" if with_speakers else "off", **given})

    def known_speakers(self) -> dict[str, list[IO[bytes]]]:
        param = "known_speaker_references"
        names, references = self.texts("known_speaker_names"), self.texts(param)
        if len(names) != len(references) or len(names) > _MOST_KNOWN:
            message = f"give one reference for each known speaker's name, and at most {_MOST_KNOWN}"
            raise RequestError(400, message, "invalid_value", param)
        known: dict[str, list[IO[bytes]]] = {}
        for name, url in zip(map(checked_name, names), references, strict=True):
            kind, _, content = url.partition(";base64,")
            try:
                if not (kind.startswith("data:") and content):
                    raise ValueError
                sound = io.BytesIO(base64.b64decode(content))
            except ValueError:
                message = f"the reference for {name} must be a data: URL in base64"
                raise RequestError(400, message, "invalid_value", param) from None
            known.setdefault(name, []).append(named(sound, f"the reference for {name}"))
        return known
