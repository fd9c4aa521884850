"""Who may call the server: clients with its key or, if it has none, those on this machine."""

import hmac
import re
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address

from starlette.requests import HTTPConnection

from auricle.errors import OptionError
from auricle.server.errors import RequestError

_OPEN_PATHS = ("/", "/health", "/ready")
_KEY_PROTOCOL = "openai-insecure-api-key."
_SITE = re.compile(r"(?:https?://)?(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::[0-9]+)?/?")


class Access:
    """The rules for who may call, and for where the server may listen.

    Without a `key`, `hosts` are the names that a proxy serves it under, and `keyless` lets it
    listen beyond loopback. Pages of the `origins` may call it from a browser.
    """

    def __init__(
        self,
        key: str | None,
        hosts: Sequence[str] = (),
        keyless: bool = False,
        origins: Sequence[str] = (),
    ) -> None:
        if key is not None and not (key and key.isascii() and key.isprintable() and " " not in key):
            raise OptionError("the API key must be ASCII, without spaces, and not empty")
        for host in hosts:
            if not _host_name(host):
                raise OptionError(f"--allow-host takes a name such as example.org, not {host!r}")
        self._key, self._keyless, self._hosts = key, keyless, set(map(_host_name, hosts))
        self._own_names, self.origins = {"localhost"}, list(map(_origin, origins))
        if "*" in self.origins and key is None:
            raise OptionError("--allow-origin * would let every site use this server; give a key")

    def check_address(self, host: str, address: str) -> None:
        """Raise `OptionError` if strangers could call at `address`, to which `host` resolved.

        Otherwise `host` becomes one of the names that a request may address.
        """
        if self._key is None and not self._keyless and not ip_address(address).is_loopback:
            raise OptionError(
                f"anyone who can reach {address} could use this server; give --api-key, or "
                "--allow-keyless if a proxy or a firewall guards it"
            )
        self._own_names.add(_host_name(host) or "localhost")

    def check(self, connection: HTTPConnection) -> None:
        """Raise `RequestError` for a wrong key (401) or, without a key, another site (403)."""
        if self._key is None:
            self._check_site(connection.headers.get("host"), connection.headers.get("origin"))
            return
        scheme, _, given = connection.headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        if connection.scope["type"] == "websocket":  # A browser cannot give it headers.
            offered = (x for x in connection.scope["subprotocols"] if x.startswith(_KEY_PROTOCOL))
            given = given or connection.query_params.get("api_key", "")
            given = given or next(offered, "").removeprefix(_KEY_PROTOCOL)
        if connection.scope["path"] not in _OPEN_PATHS and not hmac.compare_digest(
            given.encode(), self._key.encode()
        ):
            raise RequestError(401, "the API key is missing or wrong", "invalid_api_key")

    def _check_site(self, host: str | None, origin: str | None) -> None:
        """Keep out the pages in the user's browser, which can reach loopback.

        A page's `Origin` gives it away, unless its site points its own name at this machine
        (DNS rebinding). Then `Host` does.
        """
        if host is not None and not self._is_allowed_host(_host_name(host)):
            raise _site_error("Host")
        if origin is not None and origin not in self.origins:
            own_page = origin.partition("://")[2].lower() == (host or "localhost").lower()
            if not own_page and _host_name(origin) not in self._hosts:
                raise _site_error("Origin")

    def _is_allowed_host(self, name: str) -> bool:
        if address := _address(name):
            return address.is_loopback or self._keyless or name in self._hosts
        return name in self._own_names | self._hosts or name.endswith(".localhost")


def _host_name(site: str) -> str:
    """The name in a `Host` or an `Origin`, without scheme and port. Empty if it is malformed."""
    match = _SITE.fullmatch(site.lower())
    return match[1] or match[2] if match else ""


def _origin(given: str) -> str:
    """An origin as browsers send it: in lower case, without a last slash or the usual port."""
    origin = re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", given.lower().rstrip("/"))
    if origin != "*" and not ("://" in origin and _host_name(origin.partition("://")[2])):
        raise OptionError(f"--allow-origin takes one such as https://example.org, not {given!r}")
    return origin


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _site_error(header: str) -> RequestError:
    flag = f"--allow-{header.lower()}"
    message = f"{header} names another site; start the server with --api-key or {flag}"
    return RequestError(403, message, "site_not_allowed")
