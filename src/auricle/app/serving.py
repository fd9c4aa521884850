"""Starting the app on a library, or finding the one that already runs on it."""

import os
import signal
import socket
import sqlite3
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from filelock import FileLock, Timeout
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.staticfiles import StaticFiles

from auricle.app import editor_routes, library_routes
from auricle.app.errors import explained
from auricle.app.guard import Guard, Key
from auricle.app.library import Library
from auricle.app.queue import Queue
from auricle.app.transcripts import Transcripts
from auricle.app.workspace import Workspace
from auricle.base.files import PRIVATE_FOLDER, write_text
from auricle.errors import AuricleError, OptionError
from auricle.server.access import Access
from auricle.server.serving import bind

USUAL_PORT = 8765
_LOOPBACK = "127.0.0.1"
_SHUTDOWN_SECONDS = 3


def create_app(workspace: Workspace, access: Access) -> FastAPI:
    """The application: the routes under /api, and the page's own files."""
    app = FastAPI(openapi_url=None)
    app.state.workspace = workspace
    app.add_middleware(Guard, access=access, key=workspace.key)
    app.include_router(library_routes.router)
    app.include_router(editor_routes.router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))

    async def refuse(_: Request, error: Exception) -> Response:
        if isinstance(error, RequestValidationError):
            first = error.errors()[0]
            status, message = 400, f"{str(first['loc'][-1]).replace('_', ' ')}: {first['msg']}"
        else:
            status, message = (400, "") if isinstance(error, ClientDisconnect) else explained(error)
        return JSONResponse({"message": message.encode(errors="replace").decode()}, status)

    for kind in (AuricleError, OSError, sqlite3.Error, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, refuse)
    return app


def run(
    folder: Path,
    address: tuple[str, int | None],
    key: str | None,
    threads: int | None,
    *,
    browser: bool,
    announce: Callable[[str], None],
) -> None:
    """Serve the library at a host and a port until Ctrl-C, SIGTERM or the page's Quit."""

    def show(url: str) -> None:
        announce(f"the library {folder} is open at {url}")
        if browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[url]).start()

    if folder.exists() and not folder.is_dir():
        raise OptionError(f"{folder}: a library is a folder, and this is a file")
    folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        show((folder / ".address").read_text("utf-8"))
        return
    access = Access(key)
    with held, _listening(folder, *address, access) as listening:
        (library := Library(folder)).remove_partial_files()
        host, port = listening.getsockname()[:2]
        host = _LOOPBACK if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        write_text(folder / ".address", url := f"http://{host}:{port}")
        _serve(library, listening, (access, Key(key) if key else None), threads, lambda: show(url))


def _listening(folder: Path, host: str, port: int | None, access: Access) -> socket.socket:
    """The library's last port if it is free, as the browser keeps unsaved edits by the address."""
    if port is None:
        last = (folder / ".address").read_text("utf-8") if (folder / ".address").exists() else ""
        digits = last.rpartition(":")[2]
        try:
            return _listening(
                folder, host, int(digits) if digits.isdecimal() else USUAL_PORT, access
            )
        except OptionError:
            raise
        except AuricleError:
            port = 0
    try:
        return bind(host, port, access)
    except OptionError as error:
        raise OptionError(
            f"anyone who can reach {host} could read this library; give --key"
        ) from error


def _serve(
    library: Library,
    listening: socket.socket,
    rules: tuple[Access, Key | None],
    threads: int | None,
    on_start: Callable[[], None],
) -> None:
    def quit(*_: object) -> None:
        server.should_exit = True

    queue = Queue(library, threads)
    app = create_app(
        Workspace(library, Transcripts(library.database), queue, rules[1], quit), rules[0]
    )
    server = uvicorn.Server(
        uvicorn.Config(
            app, lifespan="off", log_config=None, timeout_graceful_shutdown=_SHUTDOWN_SECONDS
        )
    )
    # Uvicorn raises the signal again once it has shut down, and that is no failure.
    signal.signal(signal.SIGTERM, quit)
    queue.start()
    try:
        on_start()
        server.run([listening])
    finally:
        if not queue.stop():  # A download cannot be interrupted, and nothing of it is needed.
            os._exit(0)
