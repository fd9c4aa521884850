"""Who may use the app, and the headers that keep other sites away from what it serves."""

import hashlib
import hmac

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from auricle.server.access import Access
from auricle.server.errors import RequestError

_COOKIE = "auricle-app"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # What is deleted from the library must not live on in the browser's cache.
    "Cache-Control": "no-store",
}


class Key:
    """The key that the app was started with. A browser that has given it gets a cookie."""

    def __init__(self, key: str) -> None:
        self._token = _token(key)

    def admits(self, connection: HTTPConnection) -> bool:
        """Whether the request has the cookie."""
        return hmac.compare_digest(
            connection.cookies.get(_COOKIE, "").encode(), self._token.encode()
        )

    def sign_in(self, given: str) -> Response:
        """The answer to someone who gives a key."""
        if not hmac.compare_digest(_token(given), self._token):
            return _refusal(401, "That is not the key.")
        (response := JSONResponse({})).set_cookie(
            _COOKIE, self._token, httponly=True, samesite="strict"
        )
        return response


class Guard:
    """Lets only the app's own page at the library: from this machine, or else with the key."""

    def __init__(self, app: ASGIApp, access: Access, key: Key | None) -> None:
        self._app, self._access, self._key = app, access, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request, or pass it on."""

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(HTTPConnection(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, with_headers)

    def _refusal(self, connection: HTTPConnection) -> Response | None:
        headers, path = connection.headers, connection.scope["path"]
        is_library = path.startswith("/api/")
        # A browser gives no Origin for a picture or a sound, but says whose page asked.
        is_foreign = is_library and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if (origin := headers.get("origin")) is not None:
            is_foreign |= origin.partition("://")[2].lower() != headers.get("host", "").lower()
        if self._key is None:
            try:
                self._access.check(connection)
            except RequestError:
                is_foreign = True
        if is_foreign:
            return _refusal(403, "Another site cannot use this library.")
        if self._key and is_library and path != "/api/sign-in" and not self._key.admits(connection):
            return _refusal(401, "This library needs its key.")
        return None


def _token(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"message": message}, status)
