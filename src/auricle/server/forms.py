"""A request's form, checked before it waits for a worker."""

import base64
import io
import re
from collections.abc import Sequence
from typing import IO, Any, Self

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request

from auricle.audio.recording import open_recording
from auricle.base.files import named
from auricle.base.text import one_line
from auricle.errors import OptionError
from auricle.options import Task, TranscribeOptions, checked_name, declarations, from_text, resolve
from auricle.server.errors import RequestError
from auricle.server.service import Service

# Fields are held in memory, and the largest is a known speaker's reference as a data: URL.
_MOST_FIELDS, _MOST_FIELD_BYTES = 256, 4 * 2**20
_MOST_KNOWN_SPEAKERS = 8
_MOST_NAME_CHARACTERS = 200


def asked_languages(language: Sequence[str], languages: Sequence[str]) -> str | None:
    """The option `language`, from OpenAI's two fields. If both are given, they must agree."""
    one, possible = (resolve({"language": ",".join(x)})["language"] for x in (language, languages))
    if one and possible and not set(one.split(",")) <= set(possible.split(",")):
        message = f"language {one} is not among the languages {possible}; send only one of the two"
        raise RequestError(400, message, "invalid_value", "languages")
    return one or possible


class UploadForm:
    """A multipart form with a recording. A wrong field raises a `RequestError` that names it."""

    def __init__(self, fields: FormData) -> None:
        self._fields = fields
        if not isinstance(upload := fields.get("file"), UploadFile):
            raise RequestError(400, "the form needs a recording, as file", "missing_value", "file")
        name = one_line(re.split(r"[/\\]", upload.filename or "")[-1])
        self.name = name[-_MOST_NAME_CHARACTERS:] or "file"
        self.file = named(upload.file, self.name)
        self.track: int | None = self.value("track", int)

    @classmethod
    async def read(cls, request: Request, service: Service) -> Self:
        """Receive a request's form. A file that is no audio, or is said to be too long, raises."""
        parts = request.form(max_files=1, max_fields=_MOST_FIELDS, max_part_size=_MOST_FIELD_BYTES)
        form = cls(await request.state.cleanup.enter_async_context(parts))

        def probe() -> None:
            with open_recording(form.file, track=form.track) as recording:
                service.check_length(recording.stated_seconds or 0, form.name)

        await run_in_threadpool(probe)
        return form

    def texts(self, name: str) -> list[str]:
        """The non-empty values of a field, which OpenAI's clients call `name[]` if it is a list."""
        values = (*self._fields.getlist(f"{name}[]"), *self._fields.getlist(name))
        return [value for value in values if isinstance(value, str) and value]

    def text(self, name: str, default: str = "") -> str:
        """The first non-empty value of a field."""
        return next(iter(self.texts(name)), default)

    def choices(self, name: str, among: Sequence[str]) -> list[str]:
        """The values of a field, which must be `among` these. The first of those is the default."""
        if wrong := [value for value in self.texts(name) if value not in among]:
            message = f"{name} must be one of {', '.join(among)}, not {wrong[0][:100]!r}"
            raise RequestError(400, message, "invalid_value", name)
        return self.texts(name) or [among[0]]

    def value(self, name: str, kind: type) -> Any:
        """The first value of a field as a `bool`, an `int` or a `str`. None if it is absent."""
        try:
            return next(iter([from_text(name, text, kind) for text in self.texts(name)]), None)
        except OptionError as error:
            raise RequestError(400, str(error), "invalid_value", name) from None

    def number(self, name: str, default: float, least: float, most: float) -> float:
        """The value of a field that must be a number from `least` to `most`."""
        try:
            if least <= (value := float(self.text(name, str(default)))) <= most:
                return value
        except ValueError:
            pass
        raise RequestError(
            400, f"{name} must be a number from {least} to {most}", "invalid_value", name
        )

    def options(self, task: Task, *, with_speakers: bool) -> TranscribeOptions:
        """The options of the recording, as the form sets them by our names or by OpenAI's.

        `with_speakers` says whether speakers are told apart if the form does not.
        """
        self.number("temperature", 0, 0, 1)  # Nothing is sampled, so it changes nothing.
        if self.texts("include"):
            raise RequestError(400, "logprobs are not offered", "unsupported_value", "include")
        given = {
            name: self.value(name, option.text_type)
            for name, option in declarations(TranscribeOptions).items()
            if option.in_requests and self.texts(name)
        }
        given["language"] = asked_languages(self.texts("language"), self.texts("languages"))
        given["vocabulary"] = self.texts("keywords")
        return resolve({"task": task, "speakers": "auto" if with_speakers else "off", **given})

    def known_speakers(self) -> dict[str, list[IO[bytes]]]:
        """For each known speaker's name, the recordings that its `data:` URLs hold."""
        param = "known_speaker_references"
        names, references = self.texts("known_speaker_names"), self.texts(param)
        if len(names) != len(references) or len(names) > _MOST_KNOWN_SPEAKERS:
            most = _MOST_KNOWN_SPEAKERS
            message = f"give one reference for each known speaker's name, and at most {most}"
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
