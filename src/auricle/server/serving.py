"""Running the server on a socket, until a signal lets its requests and live streams finish."""

import asyncio
import logging
import os
import signal
import socket
import warnings
from collections.abc import Callable
from types import FrameType

import uvicorn

from auricle.errors import AuricleError, AuricleWarning
from auricle.server.access import Access
from auricle.server.app import create_app
from auricle.server.service import Service

_MOST_MESSAGE_BYTES = 16 * 2**20
_POLL_SECONDS = 0.2


def bind(host: str, port: int, access: Access) -> socket.socket:
    """Open the listening socket, if `access` allows the address.

    Call it before the models load, so that a wrong address is refused at once.
    """
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        found = socket.getaddrinfo(host or None, port, family, flags=socket.AI_PASSIVE)
        address = found[0][4]
        access.check_address(host, str(address[0]))
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise AuricleError(f"cannot listen on {host}:{port}: {cause}") from error


class _Server(uvicorn.Server):
    """It answers probes at once, and opens the models meanwhile. `failure` is why it could not."""

    def __init__(self, service: Service, log: str, on_ready: Callable[[], None]) -> None:
        app, most = create_app(service, log), _MOST_MESSAGE_BYTES
        super().__init__(uvicorn.Config(app, lifespan="off", log_level="warning", ws_max_size=most))
        self._service, self._on_ready = service, on_ready
        self.failure: Exception | None = None

    async def main_loop(self) -> None:
        try:
            await asyncio.to_thread(self._service.models.load)
        except Exception as error:
            self.failure, self.force_exit = error, True
            return
        # From here on, each client is told its own warnings, which may name its files.
        warnings.simplefilter("ignore", AuricleWarning)
        logging.getLogger("auricle").setLevel(logging.WARNING)
        self._service.loaded.set()
        self._on_ready()
        await super().main_loop()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if not self._service.loaded.is_set():
            # A download cannot be stopped otherwise, and the cache stays whole.
            os._exit(128 + sig)
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Let live streams send their last words first, as Uvicorn closes WebSockets at once."""
        for server in self.servers:
            server.close()
        self._service.stopping.set()
        while self._service.has_live_streams and not self.force_exit:
            await asyncio.sleep(_POLL_SECONDS)
        await super().shutdown(sockets)


def serve(
    service: Service, listening: socket.socket, log: str, announce: Callable[[str], None]
) -> None:
    """Serve on the `listening` socket until SIGTERM or Ctrl-C. `announce` is told once ready."""
    host, port = listening.getsockname()[:2]
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    server = _Server(service, log, lambda: announce(f"serving {service.models.usual} at {url}"))
    # Uvicorn raises the signal again once it has shut down, and that is no failure.
    previous = signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    try:
        server.run([listening])
    finally:
        signal.signal(signal.SIGTERM, previous)
    if server.failure:
        raise server.failure
