from threading import Thread

import pytest
import requests

from talewright.server.access import Access
from talewright.server.app import create_app
from talewright.server.listener import Listener


@pytest.fixture
def serve():
    """Serves a session on a real port, and gives its URL."""
    servers = []

    def serve_(writer, access=None):
        listener = Listener("127.0.0.1", 0)
        servers.append(listener.server(create_app(writer.session, access or Access())))
        Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return listener.url.rstrip("/")

    yield serve_
    for server in servers:
        server.shutdown()


@pytest.fixture
def url(serve, writer):
    return serve(writer)


@pytest.fixture
def api(url):
    """Calls a route of KoboldAI's, and gives the status and the JSON."""

    def call(method, path, body=None, **options):
        reply = requests.request(method, f"{url}/api/v1{path}", json=body, **options)
        return reply.status_code, reply.json()

    return call
