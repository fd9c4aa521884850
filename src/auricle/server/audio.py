"""The routes that take a recording."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path

from fastapi import APIRouter, Request
from starlette.responses import FileResponse, JSONResponse, Response

from auricle import formats
from auricle.audio.writing import AUDIO_FORMATS
from auricle.base.text import joined
from auricle.options import Task as WhisperTask
from auricle.server import responses
from auricle.server.errors import RequestError
from auricle.server.events import Emit, streamed
from auricle.server.forms import Form, check_model
from auricle.server.service import Service, Task
from auricle.transcript import Segment, Transcript

router = APIRouter(prefix="/v1/audio")

_FORMATS = ("json", "text", "srt", "vtt", "verbose_json", "diarized_json", "html")
_MEDIA_TYPES = {"vtt": "text/vtt", "html": "text/html"}


@router.post("/transcriptions")
async def transcriptions(request: Request) -> Response:
    return await _recognised(request, "transcribe")


@router.post("/translations")
async def translations(request: Request) -> Response:
    return await _recognised(request, "translate")


@router.post("/denoise")
async def denoise(request: Request) -> Response:
    service: Service = request.app.state.service
    form = await Form.read(request, service)
    format, strength = (
        form.choices("response_format", AUDIO_FORMATS)[0],
        form.number("strength", 1, 0, 1),
    )
    folder = request.state.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="auricle-"))
    path = Path(folder, f"clean.{format}")

    def work(task: Task) -> Response:
        with task.opened(form.file, form.track) as recording:
            service.denoiser.write(recording, path, strength=strength)
        service.metrics.audio.inc(recording.seconds)
        headers = responses.warnings_header(recording.warnings.messages)
        return FileResponse(path, headers=headers, media_type=f"audio/{format}")

    return await service.run(request, work)


async def _recognised(request: Request, kind: WhisperTask) -> Response:
    service: Service = request.app.state.service
    form = await Form.read(request, service)
    check_model(form.text("model", service.model), service)
    format, known = form.choices("response_format", _FORMATS)[0], form.known_speakers()
    granularities = form.choices("timestamp_granularities", ("segment", "word"))
    keywords = form.keywords(kind, with_speakers=format in ("diarized_json", "html") or bool(known))

    def transcribed(
        task: Task, on_segment: Callable[[Segment], None] = lambda _: None
    ) -> Transcript:
        with ExitStack() as stack:
            voices = {
                name: [stack.enter_context(task.opened(x)) for x in known[name]] for name in known
            }
            keywords["voices"] = voices
            recording = stack.enter_context(task.opened(form.file, form.track))
            stream = service.pipeline.stream(recording, on_progress=task.check, **keywords)
            for segment in stream:
                on_segment(segment)
        service.metrics.audio.inc(recording.seconds)
        references = [
            f"{reference.name}: {message}"
            for reference in chain.from_iterable(voices.values())
            for message in reference.warnings.messages
        ]
        transcript = stream.transcript()
        return replace(transcript, warnings=(*transcript.warnings, *references))

    def whole(task: Task) -> Response:
        transcript = transcribed(task)
        response = rendered(task, transcript)
        response.headers.update(responses.warnings_header(transcript.warnings))
        return response

    def rendered(task: Task, transcript: Transcript) -> Response:
        if format == "json":
            return JSONResponse(responses.plain_json(transcript))
        if format == "verbose_json":
            return JSONResponse(responses.verbose_json(transcript, kind, granularities))
        if format == "diarized_json":
            return JSONResponse(responses.diarized_json(transcript, known))
        if format == "text":
            return Response(transcript.text + "\n", media_type="text/plain")
        with task.opened(form.file, form.track) as recording:
            text = formats.render(transcript, format, Path(form.name).stem, audio=recording)
        return Response(text, media_type=_MEDIA_TYPES.get(format, "text/plain"))

    def in_events(task: Task, emit: Emit) -> None:
        last = ""

        def on_segment(segment: Segment) -> None:
            nonlocal last
            emit(
                {
                    "type": "transcript.text.delta",
                    "delta": joined([last, segment.text])[len(last) :],
                }
            )
            last = segment.text

        transcript = transcribed(task, on_segment)
        if format == "diarized_json":  # Speakers are known only at the end.
            for event in responses.diarized_json(transcript, known)["segments"]:
                emit(event)
        done = {"type": "transcript.text.done", "text": transcript.text}
        emit(done | responses.warnings_field(transcript.warnings))

    if not form.flag("stream"):
        return await service.run(request, whole)
    if format not in ("json", "text", "diarized_json"):
        raise RequestError(400, f"{format} cannot be streamed", "unsupported_value", "stream")
    return await streamed(request, service, in_events)
