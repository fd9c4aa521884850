"""The routes of the library's screen: adding, the queue, the bin, settings and searching."""

import errno
import os
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from starlette.concurrency import run_in_threadpool

from auricle.app import adding
from auricle.app.library import BIN_DAYS, checked_title
from auricle.app.settings import Settings
from auricle.app.workspace import Shared, Workspace
from auricle.base.files import staging
from auricle.base.languages import LANGUAGES
from auricle.errors import OptionError

router = APIRouter(prefix="/api")
Text = Annotated[str, Body(embed=True)]
# An upload leaves this much of the disk free, so that edits can still be saved.
_SPARE_BYTES = 50 * 2**20


@router.post("/sign-in")
def sign_in(app: Shared, key: Text) -> Response:
    """Give the key, for a cookie."""
    return app.key.sign_in(key) if app.key else Response("{}")


@router.post("/quit")
def quit(app: Shared) -> None:
    """End the app. One that a shortcut started has no terminal to press Ctrl-C in."""
    app.quit()


@router.get("/recordings")
def recordings(app: Shared) -> list[dict[str, Any]]:
    """Every recording, with the progress of the one that is worked on."""
    return list(map(app.summary, app.library.recordings()))


@router.get("/settings")
def settings(app: Shared) -> dict[str, Any]:
    """The options for new recordings, and what there is to choose from."""
    return {
        "settings": Settings.of(app.library.settings()),
        "voices": app.library.voice_names(),
        "languages": {code: name.title() for code, name in LANGUAGES.items()},
        "folder": str(app.library.folder),
        "bin_days": BIN_DAYS,
    }


@router.put("/settings")
def store_settings(app: Shared, settings: Settings) -> None:
    """Check and remember the options."""
    settings.options(app.library)
    app.library.store_settings(asdict(settings))


@router.post("/forget-voice")
def forget_voice(app: Shared, name: Text) -> None:
    """Delete a remembered voice."""
    app.library.voices.remove(name)


@router.post("/search")
def search(app: Shared, query: Text) -> list[dict[str, Any]]:
    """The first segments of the whole library that hold every word of the query."""
    return app.transcripts.search(query)


@router.post("/recordings")
async def add(app: Shared, request: Request, name: str) -> dict[str, str]:
    """The body is a file: a recording to queue, or a transcript to import."""
    async with _received(app, request, name) as upload:
        id = await run_in_threadpool(adding.add, app.library, upload, name)
    if not adding.is_transcript(name):
        await run_in_threadpool(app.queue.add, id)
    return {"id": id}


@router.post("/recordings/{id}/recording")
async def attach(app: Shared, request: Request, id: str, name: str) -> dict[str, str]:
    """The body is the recording of an imported transcript."""
    async with _received(app, request, name) as upload:
        await run_in_threadpool(adding.attach, app.library, id, upload, name)
    await run_in_threadpool(app.queue.add, id)
    return {"id": id}


@asynccontextmanager
async def _received(app: Workspace, request: Request, name: str) -> AsyncIterator[Path]:
    size = int(request.headers.get("content-length", 0))
    if size + _SPARE_BYTES > shutil.disk_usage(app.library.files).free:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with staging(app.library.files) as stage:
        with (path := stage / f"upload{adding.suffix_of(name)}").open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
            file.flush()
            await run_in_threadpool(os.fsync, file.fileno())
        yield path


@router.get("/recordings/{id}")
def recording(app: Shared, id: str) -> dict[str, Any]:
    """One recording."""
    return app.summary(app.library.recording(id))


@router.post("/recordings/{id}/title")
def rename(app: Shared, id: str, title: Text) -> None:
    """Give it another title."""
    app.library.update(id, title=checked_title(title))


@router.post("/recordings/{id}/cancel")
def cancel(app: Shared, id: str) -> None:
    """Stop its job."""
    app.queue.cancel(id)


@router.post("/recordings/{id}/retry")
def retry(app: Shared, id: str) -> None:
    """Queue its job again, with the present options."""
    app.queue.retry(id)


@router.post("/recordings/{id}/bin")
def put_in_bin(app: Shared, id: str) -> None:
    """Delete it in a way that can be undone."""
    app.queue.cancel(id)
    app.library.update(id, deleted=time.time())


@router.post("/recordings/{id}/put-back")
def put_back(app: Shared, id: str) -> None:
    """Take it out of the bin."""
    app.library.update(id, deleted=None)


@router.delete("/recordings/{id}")
def erase(app: Shared, id: str) -> None:
    """Remove its sound and its text for good."""
    if app.library.recording(id)["deleted"] is None:
        raise OptionError("Only what is in the bin can be deleted for good.")
    app.library.erase(id)
