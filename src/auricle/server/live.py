"""Live audio over a WebSocket."""

import asyncio
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, WebSocket
from starlette.websockets import WebSocketDisconnect

from auricle.audio.pcm import PcmQueue
from auricle.errors import OptionError
from auricle.server.refusals import Refusal
from auricle.server.service import Service

router = APIRouter()

_IDLE_SECONDS = 60


@router.websocket("/v1/live")
async def live(socket: WebSocket) -> None:
    """Binary messages are samples, and any text message ends them."""
    service: Service = socket.app.state.service
    if (room := service.live_room).locked():
        raise Refusal(429, f"the limit of {service.limits.live} live streams is met", "queue_full")
    async with room:
        query = socket.query_params
        rate = _whole(query, "rate", 16_000)
        queue = PcmQueue(rate, _whole(query, "channels", 1), query.get("encoding", "s16le"))
        listener = service.pipeline.live(
            sample_rate=rate,
            language=query.get("language"),
            speakers=query.get("speakers", "auto"),
            prompt=query.get("prompt"),
        )
        await socket.accept()
        loop, left = asyncio.get_running_loop(), threading.Event()

        def work() -> None:
            for segment in listener.follow(x for x in queue if not left.is_set()):
                message = {"type": "segment", **asdict(segment)}
                sending = asyncio.run_coroutine_threadsafe(socket.send_json(message), loop)
                sending.result(_IDLE_SECONDS)

        with service.metrics.live.track_inprogress(), ThreadPoolExecutor(1) as thread:
            reading = asyncio.ensure_future(_read(socket, queue, left))
            ending: dict[str, Any] = {"type": "done"}
            try:
                await loop.run_in_executor(thread, work)
            except Exception as error:
                if not (left.is_set() or isinstance(error, WebSocketDisconnect | TimeoutError)):
                    ending = {"type": "error", **Refusal.of(error).body}
            finally:
                queue.close()
                reading.cancel()
    with suppress(WebSocketDisconnect, RuntimeError):
        await socket.send_json(ending)
        await socket.close()


async def _read(socket: WebSocket, queue: PcmQueue, left: threading.Event) -> None:
    try:
        with suppress(TimeoutError):
            message = await asyncio.wait_for(socket.receive(), _IDLE_SECONDS)
            while (data := message.get("bytes")) is not None:
                await asyncio.to_thread(queue.put, data)
                message = await asyncio.wait_for(socket.receive(), _IDLE_SECONDS)
            if message["type"] == "websocket.disconnect":
                left.set()
    finally:
        queue.close()


def _whole(query: Mapping[str, str], name: str, default: int) -> int:
    try:
        return int(query.get(name, default))
    except ValueError:
        raise OptionError(f"{name} must be a whole number") from None
