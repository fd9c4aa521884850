"""The routes that take a recording."""

import tempfile
from pathlib import Path

from fastapi import APIRouter, Request
from starlette.responses import FileResponse, Response

from auricle.audio.writing import AUDIO_FORMATS
from auricle.options import Task
from auricle.server.events import event_stream
from auricle.server.forms import UploadForm
from auricle.server.responses import warnings_header
from auricle.server.service import RequestContext, Service
from auricle.server.transcription import Transcription

router = APIRouter(prefix="/v1/audio")


@router.post("/transcriptions")
async def transcriptions(request: Request) -> Response:
    """Transcribe the uploaded recording in its own language."""
    return await _transcribe(request, "transcribe")


@router.post("/translations")
async def translations(request: Request) -> Response:
    """Translate the speech in the uploaded recording into English text."""
    return await _transcribe(request, "translate")


@router.post("/denoise")
async def denoise(request: Request) -> Response:
    """Return the uploaded recording without its noise, as WAV or FLAC."""
    service: Service = request.app.state.service
    form = await UploadForm.read(request, service)
    format = form.choices("response_format", AUDIO_FORMATS)[0]
    strength = form.number("strength", 1, 0, 1)
    folder = request.state.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="auricle-"))
    path = Path(folder, f"clean.{format}")

    def work(context: RequestContext) -> Response:
        with context.open_recording(form.file, form.track) as recording:
            service.denoiser.write(recording, path, strength=strength)
        service.metrics.audio.inc(recording.seconds)
        request.state.log["audio_seconds"] = round(recording.seconds, 2)
        headers = warnings_header(recording.warnings.messages)
        return FileResponse(path, headers=headers, media_type=f"audio/{format}")

    return await service.run(request, work)


async def _transcribe(request: Request, task: Task) -> Response:
    service: Service = request.app.state.service
    form = await UploadForm.read(request, service)
    transcription = Transcription(form, task, service, request.state.log)
    if transcription.is_streamed:
        return await event_stream(request, service, transcription.emit_events)
    return await service.run(request, transcription.response)
