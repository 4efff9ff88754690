"""The port that the application is served on."""

import errno
import logging
import socket
from wsgiref.types import WSGIApplication, WSGIEnvironment

import psutil
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server, select_address_family

from talewright.errors import UnavailableError

_WILDCARDS = {"0.0.0.0": (socket.AF_INET, "127.0.0.1"), "::": (socket.AF_INET6, "::1")}


class _Handler(WSGIRequestHandler):
    def connection_dropped(
        self, error: BaseException, environ: WSGIEnvironment | None = None
    ) -> None:
        # A WebSocket ends this way too. Its last frame would be read as the next request.
        self.close_connection = True


class Listener:
    """Takes the port at once, so that a start which cannot have it ends before it does harm."""

    def __init__(self, host: str, port: int) -> None:
        self._host = host
        try:
            family = select_address_family(host, port)
            self._socket = socket.create_server((host, port), family=family, backlog=128)
        except OSError as error:
            raise UnavailableError(_explain(host, port, error)) from error
        self.port: int = self._socket.getsockname()[1]

    @property
    def url(self) -> str:
        return self.urls[0]

    @property
    def urls(self) -> list[str]:
        hosts = (f"[{host}]" if ":" in host else host for host in addresses(self._host))
        return [f"http://{host}:{self.port}/" for host in hosts]

    def server(self, app: WSGIApplication) -> BaseWSGIServer:
        logging.getLogger("werkzeug").setLevel(logging.WARNING)
        with self._socket:
            # Each token is a small packet, which should not wait for the one before it.
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            fd = self._socket.fileno()
            return make_server(
                self._host, self.port, app, threaded=True, request_handler=_Handler, fd=fd
            )


def addresses(host: str) -> list[str]:
    """Those at which a server on this host is found, with this machine's own first."""
    if host not in _WILDCARDS:
        return [host]
    family, loopback = _WILDCARDS[host]
    found = [one for interface in psutil.net_if_addrs().values() for one in interface]
    # No browser opens an address that holds for one link only.
    usable = (one.address for one in found if one.family == family and "fe80:" not in one.address)
    return list(dict.fromkeys([loopback, *usable]))


def _explain(host: str, port: int, error: OSError) -> str:
    if error.errno == errno.EADDRINUSE:
        return (
            f"Port {port} is in use, perhaps by another Talewright. "
            f"Quit that program, or choose another port, such as --port {port % 65535 + 1}."
        )
    return f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port."
