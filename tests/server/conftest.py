from threading import Thread

import pytest

from talewright.server.app import create_app
from talewright.server.listener import Listener


@pytest.fixture
def serve():
    """Serves a session on a real port, and gives its URL."""
    servers = []

    def serve_(writer):
        listener = Listener("127.0.0.1", 0)
        servers.append(listener.server(create_app(writer.session, "127.0.0.1")))
        Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return listener.url.rstrip("/")

    yield serve_
    for server in servers:
        server.shutdown()


@pytest.fixture
def url(serve, writer):
    return serve(writer)
