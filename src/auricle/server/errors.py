"""Errors, in the shape that OpenAI's clients read."""

import traceback
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse

from auricle.errors import AudioError, ModelError, OptionError

CLIENT_LEFT = 499
"""nginx's status for a request whose client went away. Only the log and the metrics see it."""
_TYPES = {401: "authentication_error", 429: "rate_limit_error"}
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
    def of(cls, error: Exception, connection: HTTPConnection) -> "RequestError":
        """Turn any exception into one, and note it for the log. An unexpected one is a 500."""
        match error:
            case RequestError():
                failure = error
            case AudioError():
                failure = cls(400, str(error), "invalid_audio")
            case OptionError():
                failure = cls(400, str(error), "invalid_value")
            case HTTPException():
                failure = cls(error.status_code, error.detail)
            case ClientDisconnect():
                failure = cls(CLIENT_LEFT, "the client left")
            case _:
                failure = cls(500, "the server failed; its log says why", "server_error")
                connection.state.log["cause"] = _cause(error)
        if failure._code:
            connection.state.log["error"] = failure._code
        return failure

    @property
    def body(self) -> dict[str, Any]:
        """The error as JSON, for a response, an event or a WebSocket message."""
        kind = _TYPES.get(
            self.status, "server_error" if self.status >= 500 else "invalid_request_error"
        )
        message = str(self).encode(errors="replace").decode()
        return {
            "error": {"message": message, "type": kind, "param": self._param, "code": self._code}
        }

    def response(self) -> JSONResponse:
        """The error as an HTTP response, with the headers that go with its status."""
        return JSONResponse(self.body, self.status, _HEADERS.get(self.status))


def _cause(error: Exception) -> str:
    """What went wrong and where. Other errors' messages may quote a recording's words."""
    said = str(error) if isinstance(error, ModelError) else getattr(error, "strerror", None)
    frames = traceback.extract_tb(error.__traceback__)[:-6:-1]
    places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {places}" + (f": {said}" if said else "")
