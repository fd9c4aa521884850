"""The routes of one recording's editor: its text, sound, picture, speakers and exports."""

import json
import mimetypes
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Query, Response
from starlette.background import BackgroundTask
from starlette.responses import FileResponse

from auricle.app.errors import NotFoundError
from auricle.app.exports import Export, ExportOptions
from auricle.app.settings import Settings
from auricle.app.transcripts import Change
from auricle.app.workspace import Shared
from auricle.audio.playback import still
from auricle.audio.recording import open_recording
from auricle.base.clock import LATEST
from auricle.base.files import staging
from auricle.base.text import is_numbered
from auricle.errors import OptionError, collecting_warnings
from auricle.transcript import Transcript

router = APIRouter(prefix="/api/recordings/{id}")
Text = Annotated[str, Body(embed=True)]
# A voice is remembered from so many of its speaker's longest segments.
_VOICE_SEGMENTS = 8


@router.get("/transcript")
def transcript(app: Shared, id: str) -> Response:
    """The transcript's JSON, with its revision in a header."""
    revision, text = app.transcripts.json(id)
    return Response(
        text, media_type="application/json", headers={"X-Revision": json.dumps(revision)}
    )


@router.post("/changes")
def change(app: Shared, id: str, change: Change) -> None:
    """Save an edit. The answer comes once it is on the disk."""
    with collecting_warnings():
        app.transcripts.change(id, change)


@router.get("/versions")
def versions(app: Shared, id: str) -> list[dict[str, Any]]:
    """The versions that can be restored."""
    return app.transcripts.versions(id)


@router.post("/versions")
def keep(app: Shared, id: str, transcript: dict[str, Any]) -> dict[str, int]:
    """Keep a window's text whose edits clashed with another's."""
    with collecting_warnings():
        checked = Transcript.from_json(json.dumps(transcript))
    return {"id": app.transcripts.keep(id, checked, "Edits that clashed with another window's")}


@router.post("/versions/{version}/restore")
def restore(app: Shared, id: str, version: int) -> None:
    """Go back to a version."""
    app.transcripts.restore(id, version)


@router.post("/speakers")
def redo_speakers(app: Shared, id: str, count: Text) -> None:
    """Queue a new search for the speakers. The words stay."""
    app.queue.add(id, count)


@router.post("/voice")
def remember_voice(app: Shared, id: str, speaker: Text) -> dict[str, list[str]]:
    """Store a speaker's voice, so that later recordings name them."""
    if is_numbered(speaker):
        raise OptionError("Give this speaker a name first.")
    with collecting_warnings() as warnings:
        own = [x for x in app.transcripts.load(id)[1].segments if x.speaker == speaker]
        clips = []
        for segment in sorted(own, key=lambda x: x.start - x.end)[:_VOICE_SEGMENTS]:
            with open_recording(
                app.library.original(id), start=segment.start, end=segment.end
            ) as part:
                clips.append(np.concatenate([np.zeros(0, np.float32), *part]))
        pipeline = app.queue.pipeline(Settings.of(app.library.settings()).model)
        app.library.voices.add(pipeline.enrol(speaker, *clips), replace=True)
    return {"notes": [x for x in warnings if x.startswith("the voice")]}


@router.get("/audio")
def audio(app: Shared, id: str) -> Response:
    """The copy that every browser plays."""
    return _file(app.library.file(app.library.recording(id)["id"], "playback.mp3"), "audio/mpeg")


@router.get("/peaks")
def peaks(app: Shared, id: str) -> Response:
    """The waveform."""
    return _file(app.library.file(app.library.recording(id)["id"], "peaks"))


@router.get("/video")
def video(app: Shared, id: str) -> Response:
    """The file as it was added. It is never served as anything but a video."""
    kind = mimetypes.guess_type(path := app.library.original(id))[0] or ""
    return _file(path, kind if kind.startswith("video/") else "video/mp4")


@router.get("/still")
def picture(app: Shared, id: str, time: Annotated[float, Query(ge=0, le=LATEST)]) -> Response:
    """One picture of a video that the browser cannot play."""
    with collecting_warnings():
        if (content := still(app.library.original(id), time)) is None:
            raise NotFoundError("There is no picture at that time.")
    return Response(content, media_type="image/jpeg")


@router.post("/preview")
def preview(app: Shared, id: str, options: ExportOptions) -> dict[str, Any]:
    """The start of an export, and what it has to say."""
    return Export(app.library, id, options).preview()


@router.post("/export")
def export(app: Shared, id: str, options: ExportOptions) -> Response:
    """The file, which is deleted from the library's folder once it is sent."""
    wanted = Export(app.library, id, options)
    with ExitStack() as stack:
        path = stack.enter_context(staging(app.library.files)) / f"export{Path(wanted.name).suffix}"
        wanted.write(path)
        return FileResponse(
            path,
            headers={"X-Name": json.dumps(wanted.name)},
            media_type="application/octet-stream",
            background=BackgroundTask(stack.pop_all().close),
        )


def _file(path: Path, kind: str = "application/octet-stream") -> Response:
    if not path.is_file():
        raise NotFoundError("The recording's file is missing from the library's folder.")
    return FileResponse(path, media_type=kind)
