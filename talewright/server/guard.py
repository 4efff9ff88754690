"""Keeps other web sites away from a server that trusts whoever can reach it."""

import ipaddress
import json
import socket
from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Response

from talewright.server.errors import error_body


class OriginGuard:
    """Wraps the whole application, so that it covers the socket as well as the routes."""

    def __init__(self, app: WSGIApplication, listen_host: str) -> None:
        self._app = app
        self._is_local = is_loopback(listen_host)
        self._names = {listen_host.lower()}
        if not self._is_local:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine}.local"}

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        host, origin = environ.get("HTTP_HOST", ""), environ.get("HTTP_ORIGIN")
        if not self._is_ours(host):
            message = f"Talewright does not answer to the host name {host!r}."
        elif origin is not None and origin.lower() != f"http://{host}".lower():
            message = f"Talewright does not take requests from pages at {origin!r}."
        else:
            return self._app(environ, start)
        body = json.dumps(error_body(environ.get("PATH_INFO", ""), 403, message))
        return Response(body, 403, mimetype="application/json")(environ, start)

    def _is_ours(self, host: str) -> bool:
        """A foreign name that leads here has been rebound by its owner. An address cannot be."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name in self._names or is_loopback(name):
                return True
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return not self._is_local


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
