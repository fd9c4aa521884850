"""One line for each request, in the log and in the metrics.

A line holds nothing that the client wrote: no path, query, file name, text or key.
"""

import json
import secrets
import sys
import time
from datetime import UTC, datetime

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from auricle.server.service import Metrics

LOG_FORMATS = ("text", "json", "none")
_METHODS = ("GET", "HEAD", "POST", "OPTIONS", "WEBSOCKET")
_STARTS = ("http.response.start", "websocket.http.response.start", "websocket.accept")


class RequestLog:
    """Gives each request an id, and logs it as it ends. Others add fields to `state.log`."""

    def __init__(self, app: ASGIApp, metrics: Metrics, format: str) -> None:
        self._app, self._metrics, self._format = app, metrics, format

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve one HTTP request or WebSocket, as an ASGI application."""
        id, status, start = f"req_{secrets.token_hex(8)}", 0, time.monotonic()
        added = scope.setdefault("state", {})["log"] = dict[str, object]()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] in _STARTS:
                status = message.get("status", 101)
                message.setdefault("headers", [])
                MutableHeaders(scope=message).append("X-Request-Id", id)
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            route, seconds = getattr(scope.get("route"), "path", "other"), time.monotonic() - start
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(seconds)
            method = scope.get("method", "WEBSOCKET")
            self._write(
                time=datetime.now(UTC).isoformat(timespec="milliseconds"),
                id=id,
                method=method if method in _METHODS else "other",
                route=route,
                status=status,
                seconds=round(seconds, 3),
                **added,
            )

    def _write(self, **fields: object) -> None:
        if self._format == "json":
            print(json.dumps(fields), file=sys.stderr, flush=True)
        elif self._format == "text":
            quoted = {x: json.dumps(y) if x == "cause" else y for x, y in fields.items()}
            print(*(f"{name}={x}" for name, x in quoted.items()), file=sys.stderr, flush=True)
