"""Errors, in the shape that OpenAI's clients read."""

import logging
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from auricle.errors import AudioError, OptionError

CLIENT_LEFT = 499
"""nginx's status for a request whose client went away. Only the metrics see it."""
_TYPES = {401: "authentication_error", 429: "rate_limit_error", 500: "server_error"}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "2"},
    # The same file would fail in the same way.
    500: {"X-Should-Retry": "false"},
}


class RequestError(Exception):
    """A failed request: its HTTP `status`, and OpenAI's error `code` and faulty `param`."""

    def __init__(
        self, status: int, message: str, code: str | None = None, param: str | None = None
    ) -> None:
        super().__init__(message)
        self.status, self._code, self._param = status, code, param

    @classmethod
    def of(cls, error: Exception) -> "RequestError":
        """Turn any exception into one. An unexpected one is logged, and hidden behind a 500."""
        match error:
            case RequestError():
                return error
            case AudioError():
                return cls(400, str(error), "invalid_audio")
            case OptionError():
                return cls(400, str(error), "invalid_value")
            case HTTPException():
                return cls(error.status_code, error.detail)
            case ClientDisconnect():
                return cls(CLIENT_LEFT, "the client left")
        logging.getLogger("uvicorn.error").error("A request failed", exc_info=error)
        return cls(500, "the server failed; its log says why")

    @property
    def body(self) -> dict[str, Any]:
        """The error as JSON, for a response, an event or a WebSocket message."""
        kind = _TYPES.get(self.status, "invalid_request_error")
        message = str(self).encode(errors="replace").decode()
        return {
            "error": {"message": message, "type": kind, "param": self._param, "code": self._code}
        }

    def response(self) -> JSONResponse:
        """The error as an HTTP response, with the headers that go with its status."""
        return JSONResponse(self.body, self.status, _HEADERS.get(self.status))
