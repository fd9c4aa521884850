"""One request to transcribe or translate, from its form to its response or its events."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path

from starlette.responses import JSONResponse, Response

from auricle import formats
from auricle.base.text import joined
from auricle.options import Task
from auricle.server import responses
from auricle.server.errors import RequestError
from auricle.server.events import Emit
from auricle.server.forms import UploadForm, check_model
from auricle.server.service import RequestContext, Service
from auricle.transcript import Segment, Transcript

_FORMATS = ("json", "text", "srt", "vtt", "verbose_json", "diarized_json", "html")
_STREAMED_FORMATS = ("json", "text", "diarized_json")
_SPEAKER_FORMATS = ("diarized_json", "html")
_MEDIA_TYPES = {"vtt": "text/vtt", "html": "text/html"}


class Transcription:
    """What a form asks for. Making it checks every field; its methods run on a worker thread."""

    def __init__(self, form: UploadForm, task: Task, service: Service) -> None:
        self._form, self._task, self._service = form, task, service
        check_model(form.text("model", service.model), service)
        self._format = form.choices("response_format", _FORMATS)[0]
        self._known_speakers = form.known_speakers()
        self._granularities = form.choices("timestamp_granularities", ("segment", "word"))
        with_speakers = self._format in _SPEAKER_FORMATS or bool(self._known_speakers)
        self._options = form.options(task, with_speakers=with_speakers)
        self.is_streamed = bool(form.value("stream", bool))
        if self.is_streamed and self._format not in _STREAMED_FORMATS:
            message = f"{self._format} cannot be streamed"
            raise RequestError(400, message, "unsupported_value", "stream")

    def response(self, context: RequestContext) -> Response:
        """Transcribe the whole recording, and return it in the format that was asked for."""
        transcript = self._transcribe(context)
        response = self._render(context, transcript)
        response.headers.update(responses.warnings_header(transcript.warnings))
        return response

    def emit_events(self, context: RequestContext, emit: Emit) -> None:
        """Transcribe the recording, emitting a delta for each segment and then the whole text."""
        last = ""

        def emit_delta(segment: Segment) -> None:
            nonlocal last
            delta = joined([last, segment.text])[
                len(last) :
            ]  # With a space, if its script has any.
            emit({"type": "transcript.text.delta", "delta": delta})
            last = segment.text

        transcript = self._transcribe(context, emit_delta)
        if self._format == "diarized_json":  # Speakers are known only at the end.
            for event in responses.diarized_json(transcript, self._known_speakers)["segments"]:
                emit(event)
        done = {"type": "transcript.text.done", "text": transcript.text}
        emit(done | responses.warnings_field(transcript.warnings))

    def _transcribe(
        self, context: RequestContext, on_segment: Callable[[Segment], None] = lambda _: None
    ) -> Transcript:
        """The transcript, with the warnings about the known speakers' references added."""
        form, options = self._form, self._options.copy()
        with ExitStack() as stack:
            options["voices"] = voices = {
                name: [stack.enter_context(context.open_recording(file)) for file in files]
                for name, files in self._known_speakers.items()
            }
            recording = stack.enter_context(context.open_recording(form.file, form.track))
            stream = self._service.pipeline.stream(
                recording, on_progress=context.raise_if_abandoned, **options
            )
            for segment in stream:
                on_segment(segment)
        self._service.metrics.audio.inc(recording.seconds)
        about_references = [
            f"{reference.name}: {message}"
            for reference in chain.from_iterable(voices.values())
            for message in reference.warnings.messages
        ]
        transcript = stream.transcript()
        return replace(transcript, warnings=(*transcript.warnings, *about_references))

    def _render(self, context: RequestContext, transcript: Transcript) -> Response:
        form, format = self._form, self._format
        if format == "json":
            return JSONResponse(responses.plain_json(transcript))
        if format == "verbose_json":
            return JSONResponse(responses.verbose_json(transcript, self._task, self._granularities))
        if format == "diarized_json":
            return JSONResponse(responses.diarized_json(transcript, self._known_speakers))
        if format == "text":
            return Response(transcript.text + "\n", media_type="text/plain")
        with context.open_recording(form.file, form.track) as recording:
            text = formats.render(transcript, format, Path(form.name).stem, audio=recording)
        return Response(text, media_type=_MEDIA_TYPES.get(format, "text/plain"))
