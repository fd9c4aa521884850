"""A response as server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable

from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from auricle.server.errors import RequestError
from auricle.server.responses import Json
from auricle.server.service import RequestContext, Service

Emit = Callable[[Json], object]


class _EventResponse(StreamingResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.stream_response(send)  # `Service.run` is the one that waits for a disconnect.


async def event_stream(
    request: Request, service: Service, work: Callable[[RequestContext, Emit], None]
) -> StreamingResponse:
    """Run `work` on a worker thread, and send each event that it emits to the client.

    The response starts with the first event, so an error before that still gets its own status.
    """
    queue: asyncio.Queue[Json | None] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def emit(event: Json) -> None:
        loop.call_soon_threadsafe(queue.put_nowait, event)

    running = asyncio.ensure_future(service.run(request, lambda context: work(context, emit)))
    running.add_done_callback(lambda _: queue.put_nowait(None))
    request.state.cleanup.push_async_callback(asyncio.wait, [running])
    if (first := await queue.get()) is None:
        running.result()

    async def lines(event: Json | None) -> AsyncIterator[str]:
        while event is not None:
            yield f"data: {json.dumps(event)}\n\n"
            event = await queue.get()
        if isinstance(error := running.exception(), Exception):
            yield f"data: {json.dumps(RequestError.of(error, request).body)}\n\n"
        yield "data: [DONE]\n\n"

    return _EventResponse(lines(first), 200, {"Cache-Control": "no-cache"}, "text/event-stream")
