"""Running the server on a socket, until a signal lets its requests and live streams finish."""

import asyncio
import signal
import socket
from collections.abc import Callable

import uvicorn

from auricle.errors import AuricleError
from auricle.server.access import Access
from auricle.server.app import create_app
from auricle.server.service import Service

_MOST_MESSAGE_BYTES = 4 * 2**20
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
    def __init__(self, service: Service) -> None:
        app, most = create_app(service), _MOST_MESSAGE_BYTES
        super().__init__(uvicorn.Config(app, lifespan="off", log_level="warning", ws_max_size=most))
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Let live streams send their last words first, as Uvicorn closes WebSockets at once."""
        for server in self.servers:
            server.close()
        self._service.stopping.set()
        while self._service.live_streams and not self.force_exit:
            await asyncio.sleep(_POLL_SECONDS)
        await super().shutdown(sockets)


def serve(service: Service, listening: socket.socket, announce: Callable[[str], None]) -> None:
    """Serve on the `listening` socket until SIGTERM or Ctrl-C. `announce` is told the URL."""
    host, port = listening.getsockname()[:2]
    server = _Server(service)
    # Uvicorn raises the signal again once it has shut down, and that is no failure.
    previous = signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    try:
        announce(f"serving {service.model} at http://{f'[{host}]' if ':' in host else host}:{port}")
        server.run([listening])
    finally:
        signal.signal(signal.SIGTERM, previous)
