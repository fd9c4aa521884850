"""The WebSocket of a realtime session."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from fastapi import APIRouter, WebSocket
from starlette.status import WS_1000_NORMAL_CLOSURE, WS_1001_GOING_AWAY, WS_1011_INTERNAL_ERROR
from starlette.websockets import WebSocketDisconnect

from auricle.server.errors import RequestError
from auricle.server.realtime.session import Session
from auricle.server.responses import Json
from auricle.server.service import Service

router = APIRouter()

# A client may be silent between its turns, but one that reads nothing is given up sooner.
_IDLE_SECONDS, _SEND_SECONDS = 600, 60
# No more is read while so many characters wait to be handled.
_MOST_WAITING = 2**20
_POLL_SECONDS = 0.25


@router.websocket("/v1/realtime")
async def realtime(socket: WebSocket) -> None:
    """Run a transcription session until the client leaves or the server stops."""
    service: Service = socket.app.state.service
    loop, inbox = asyncio.get_running_loop(), _Inbox(socket)

    def send(event: Json) -> None:
        if inbox.client_left:
            raise WebSocketDisconnect
        sending = socket.send_text(json.dumps(event))
        asyncio.run_coroutine_threadsafe(sending, loop).result(_SEND_SECONDS)

    # Clients often connect with a model for talking, and name the transcriber afterwards.
    model = socket.query_params.get("model", "")
    if model.startswith("gpt-realtime") and model not in service.models.names:
        model = ""
    async with service.live_stream():
        with ThreadPoolExecutor(1) as thread:
            made = (service, model or service.models.usual, send, socket.state.log)
            session = await loop.run_in_executor(thread, Session, *made)
            await socket.accept("realtime" if "realtime" in socket.scope["subprotocols"] else None)
            socket.state.cleanup.callback(asyncio.ensure_future(inbox.fill()).cancel)
            with suppress(WebSocketDisconnect, TimeoutError, RuntimeError):
                await socket.close(await _run(session, inbox, socket, thread))


async def _run(
    session: Session, inbox: "_Inbox", socket: WebSocket, thread: ThreadPoolExecutor
) -> int:
    """Handle the client's messages, and return the code with which the socket is closed."""
    loop, stopping = asyncio.get_running_loop(), socket.app.state.service.stopping
    try:
        await loop.run_in_executor(thread, session.start)
        while messages := await inbox.take(stopping):
            await loop.run_in_executor(thread, session.handle, messages)
        if inbox.client_left:
            raise WebSocketDisconnect
        await loop.run_in_executor(thread, session.finish)
        if stopping.is_set():
            failure, code = (
                RequestError(503, "the server is stopping", "stopping"),
                WS_1001_GOING_AWAY,
            )
        else:
            message = f"no message came for {_IDLE_SECONDS} s"
            failure, code = RequestError(408, message, "session_expired"), WS_1000_NORMAL_CLOSURE
    except (WebSocketDisconnect, TimeoutError):
        raise
    except Exception as error:
        if inbox.client_left:
            raise WebSocketDisconnect from None
        failure, code = RequestError.of(error, socket), WS_1011_INTERNAL_ERROR
    await loop.run_in_executor(thread, session.fail, failure)
    return code


class _Inbox:
    """The client's messages, read while earlier ones are handled. A binary one is None."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket, self._messages, self._size = socket, list[str | None](), 0
        self._arrived, self._taken = asyncio.Event(), asyncio.Event()
        self.client_left = self._is_closed = False

    async def fill(self) -> None:
        """Read until the client leaves."""
        while (message := await self._socket.receive())["type"] != "websocket.disconnect":
            self._messages.append(text := message.get("text"))
            self._size += len(text or "") + 100
            self._arrived.set()
            if self._size > _MOST_WAITING:
                self._taken.clear()
                await self._taken.wait()
        self.client_left = True
        self._arrived.set()

    async def take(self, stopping: asyncio.Event) -> list[str | None]:
        """All that has arrived. Empty once the client has left or is idle, or the server stops."""
        if self._is_closed:
            return []
        for _ in range(int(_IDLE_SECONDS / _POLL_SECONDS)):
            if self._messages or self.client_left or stopping.is_set():
                break
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), _POLL_SECONDS)
        if stopping.is_set():  # What was sent before the signal may still be on its way.
            await asyncio.sleep(_POLL_SECONDS)
            self._is_closed = True
        messages, self._messages, self._size = self._messages, [], 0
        self._arrived.clear()
        self._taken.set()
        return [] if self.client_left else messages
