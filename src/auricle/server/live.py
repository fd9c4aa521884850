"""Live audio over a WebSocket."""

import asyncio
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, WebSocket
from starlette.status import WS_1000_NORMAL_CLOSURE, WS_1001_GOING_AWAY
from starlette.websockets import WebSocketDisconnect

from auricle.audio.pcm import PcmQueue
from auricle.errors import OptionError
from auricle.live.transcriber import LiveTranscriber
from auricle.options import LiveOptions, declarations, from_text
from auricle.server.errors import RequestError
from auricle.server.responses import Json, warnings_field
from auricle.server.service import Service

router = APIRouter()

# A client that neither sends nor reads for this long gives up its slot.
_IDLE_SECONDS = 60
# When the server stops: how long audio on its way may take to arrive, and how long a client that
# sends faster than it is transcribed is still read.
_ARRIVAL_SECONDS, _BACKLOG_SECONDS = 0.25, 5
_CUT_OFF_WARNING = (
    "the server is stopping, so the stream was ended and later audio was not transcribed"
)


@router.websocket("/v1/live")
async def live(socket: WebSocket) -> None:
    """Transcribe a stream. Binary messages are its samples, and any text message ends it."""
    service: Service = socket.app.state.service
    async with service.live_stream():
        query = socket.query_params
        socket.state.log["model"] = model = service.models.listed(query.get("model", ""))
        rate = _whole_number(query, "rate", 16_000)
        queue = PcmQueue(rate, _whole_number(query, "channels", 1), query.get("encoding", "s16le"))
        options: dict[str, Any] = {
            name: from_text(name, query[name], option.text_type)
            for name, option in declarations(LiveOptions).items()
            if option.in_requests and name in query
        }
        transcriber = service.models.pipeline(model).live(sample_rate=rate, **options)
        await socket.accept()
        receiver = _SampleReceiver(socket, queue)
        for coroutine in (receiver.receive(), receiver.end_when(service.stopping)):
            socket.state.cleanup.callback(asyncio.ensure_future(coroutine).cancel)
        last_message = await _send_segments(socket, transcriber, receiver)
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.send_json(last_message)
            await socket.close(WS_1001_GOING_AWAY if receiver.cut_off else WS_1000_NORMAL_CLOSURE)


class _SampleReceiver:
    """Moves a client's samples into the queue."""

    def __init__(self, socket: WebSocket, queue: PcmQueue) -> None:
        self._socket, self.queue, self.disconnected = socket, queue, threading.Event()
        self._backlogged = self._ended = self.cut_off = False

    async def receive(self) -> None:
        """Queue the samples until the client ends them, leaves or falls silent."""
        try:
            with suppress(TimeoutError):
                message = await asyncio.wait_for(self._socket.receive(), _IDLE_SECONDS)
                while (data := message.get("bytes")) is not None:
                    self._backlogged = True
                    await asyncio.to_thread(self.queue.put, data)
                    self._backlogged = False
                    message = await asyncio.wait_for(self._socket.receive(), _IDLE_SECONDS)
                if message["type"] == "websocket.disconnect":
                    self.disconnected.set()
        finally:
            self._ended = True
            self.queue.close()

    async def end_when(self, stopping: asyncio.Event) -> None:
        """End the input once what was sent before the signal has been read."""
        await stopping.wait()
        deadline = time.monotonic() + _BACKLOG_SECONDS
        await asyncio.sleep(_ARRIVAL_SECONDS)
        while self._backlogged and time.monotonic() < deadline:
            await asyncio.sleep(_ARRIVAL_SECONDS)
        self.cut_off = not self._ended
        self.queue.close()


async def _send_segments(
    socket: WebSocket, transcriber: LiveTranscriber, receiver: _SampleReceiver
) -> Json:
    """Transcribe the stream to its end, sending each segment. Returns the closing message."""
    loop = asyncio.get_running_loop()

    def work() -> None:
        for segment in transcriber.follow(
            x for x in receiver.queue if not receiver.disconnected.is_set()
        ):
            message = {"type": "segment", **asdict(segment)}
            sent = asyncio.run_coroutine_threadsafe(socket.send_json(message), loop)
            sent.result(_IDLE_SECONDS)

    with ThreadPoolExecutor(1) as thread:
        try:
            await loop.run_in_executor(thread, work)
        except Exception as error:
            if not (
                receiver.disconnected.is_set()
                or isinstance(error, WebSocketDisconnect | TimeoutError)
            ):
                return {"type": "error", **RequestError.of(error, socket).body}
        finally:
            receiver.queue.close()
    stopped = [_CUT_OFF_WARNING] if receiver.cut_off else []
    return {"type": "done"} | warnings_field([*transcriber.warnings, *stopped])


def _whole_number(query: Mapping[str, str], name: str, default: int) -> int:
    try:
        return int(query.get(name, default))
    except ValueError:
        raise OptionError(f"{name} must be a whole number") from None
