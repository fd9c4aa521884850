"""One request to transcribe or translate, from its form to its response or its events."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path

from starlette.responses import JSONResponse, Response

from auricle import formats
from auricle.options import Task
from auricle.server import responses
from auricle.server.errors import RequestError
from auricle.server.events import Emit
from auricle.server.forms import UploadForm
from auricle.server.service import RequestContext, Service
from auricle.transcript import Segment, Transcript

_FORMATS = ("json", "text", "srt", "vtt", "verbose_json", "diarized_json", "html")
_STREAMED_FORMATS = ("json", "text", "diarized_json")
_SPEAKER_FORMATS = ("diarized_json", "html")
_MEDIA_TYPES = {"vtt": "text/vtt", "html": "text/html"}


class Transcription:
    """What a form asks for. Making it checks every field; its methods run on a worker thread."""

    def __init__(self, form: UploadForm, task: Task, service: Service, log: responses.Json) -> None:
        self._form, self._task, self._service, self._log = form, task, service, log
        log["model"] = model = service.models.listed(form.text("model"))
        self._pipeline = service.models.pipeline(model)
        self._format = form.choices("response_format", _FORMATS)[0]
        self._known_speakers = form.known_speakers()
        self._granularities = form.choices("timestamp_granularities", ("segment", "word"))
        with_speakers = self._format in _SPEAKER_FORMATS or bool(self._known_speakers)
        self._options = form.options(task, with_speakers=with_speakers)
        asks_stream = bool(form.value("stream", bool))
        self.is_streamed = asks_stream and self._format in _STREAMED_FORMATS
        if asks_stream and not self.is_streamed and model != "whisper-1":  # That one ignores it.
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

        def emit_delta(text: str, **fields: str) -> None:
            nonlocal last
            emit({"type": "transcript.text.delta", "delta": responses.delta(last, text), **fields})
            last = text

        if self._format == "diarized_json":  # Segments and speakers are known only at the end.
            transcript = self._transcribe(context)
            events = responses.diarized_json(transcript, self._known_speakers)["segments"]
            for event in events:
                emit_delta(event["text"], segment_id=event["id"])
            for event in events:
                emit(event)
        else:
            transcript = self._transcribe(context, lambda segment: emit_delta(segment.text))
        done = {"type": "transcript.text.done", "text": transcript.text}
        done |= responses.languages_field(transcript.segments)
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
            stream = self._pipeline.stream(
                recording, on_progress=context.raise_if_abandoned, **options
            )
            for segment in stream:
                on_segment(segment)
        self._service.metrics.audio.inc(recording.seconds)
        self._log["audio_seconds"] = round(recording.seconds, 2)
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
