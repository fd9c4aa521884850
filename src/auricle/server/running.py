"""Listening, until a signal lets the running requests finish."""

import ipaddress
import signal
import socket
from collections.abc import Callable

import uvicorn

from auricle.errors import AuricleError, warn
from auricle.server.app import create_app
from auricle.server.service import Service

_MOST_MESSAGE_BYTES = 4 * 2**20


def bound(host: str, port: int) -> socket.socket:
    """Ask for this first, as a port that is taken should be refused before the models load."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise AuricleError(f"cannot listen on {host}:{port}: {error.strerror}") from error


def exposure(host: str, key: str | None) -> str | None:
    """A warning, if there is cause for one."""
    if key is not None or ipaddress.ip_address(host).is_loopback:
        return None
    return f"anyone who can reach {host} can use this server; give --api-key"


def run(service: Service, listener: socket.socket, say: Callable[[str], None]) -> None:
    host, port = listener.getsockname()[:2]
    if message := exposure(host, service.key):
        warn(message)
    settings = uvicorn.Config(
        create_app(service), lifespan="off", log_level="warning", ws_max_size=_MOST_MESSAGE_BYTES
    )
    server = uvicorn.Server(settings)
    # Uvicorn raises the signal again once it has shut down, and that is no failure.
    signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    say(f"serving {service.model} at http://{f'[{host}]' if ':' in host else host}:{port}")
    server.run([listener])
