"""The middleware that checks access, the size of an upload and room in the queue."""

import asyncio
from contextlib import AsyncExitStack

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from auricle.server.errors import RequestError
from auricle.server.service import Service

# An upload holds a place in the queue, so one that sends nothing for this long is ended.
_STALL_SECONDS = 30


class AdmissionMiddleware:
    """Refuses requests before their body is read, and turns errors into responses.

    It also gives each request `state.cleanup`, an exit stack that is closed after its last byte.
    """

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, self._held = app, service, 0
        service.metrics.held.set_function(lambda: self._held)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve one HTTP request or WebSocket, as an ASGI application."""
        has_answered, connection = False, HTTPConnection(scope)

        async def send_noting(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            await send(message)

        async with AsyncExitStack() as connection.state.cleanup:
            try:
                self._service.access.check(connection)
                if scope.get("method") == "POST":
                    self._admit(connection)
                    receive = self._limited(receive)
                if scope.get("method") in ("POST", None):
                    await self._service.loaded.wait()
                await self._app(scope, receive, send_noting)
            except Exception as error:
                failure = RequestError.of(error, connection)
                if not has_answered:
                    await failure.response()(scope, receive, send)

    def _admit(self, connection: HTTPConnection) -> None:
        """Take a place in the queue until the request ends, or raise 413 or 429."""
        limits = self._service.limits
        self._check_size(int(connection.headers.get("content-length", 0)))
        if self._held >= limits.workers + limits.queue:
            raise RequestError(429, f"the queue of {limits.queue} is full; try again", "queue_full")
        self._held += 1
        connection.state.cleanup.callback(self._release)

    def _release(self) -> None:
        self._held -= 1

    def _check_size(self, size: int) -> None:
        if size > (most := self._service.limits.upload_bytes):
            raise RequestError(
                413, f"larger than the limit of {most / 1e6:g} MB", "file_too_large", "file"
            )

    def _limited(self, receive: Receive) -> Receive:
        """Wrap `receive` to enforce the size limit, whatever length was stated, and a timeout."""
        size, uploading = 0, True

        async def limited() -> Message:
            nonlocal size, uploading
            try:
                message = await asyncio.wait_for(receive(), _STALL_SECONDS if uploading else None)
            except TimeoutError:
                raise RequestError(408, f"the upload stalled for {_STALL_SECONDS} s") from None
            size, uploading = size + len(message.get("body", b"")), message.get("more_body", False)
            self._check_size(size)
            return message

        return limited
