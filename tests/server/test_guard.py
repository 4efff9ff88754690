import pytest
import requests
import websocket
from werkzeug import Response
from werkzeug.test import Client

from talewright.server.guard import OriginGuard


@pytest.mark.parametrize(
    ("listen_host", "host", "origin", "status"),
    [
        ("127.0.0.1", "127.0.0.1:5000", None, 200),
        ("127.0.0.1", "LocalHost:5000", "http://localhost:5000", 200),
        ("127.0.0.1", "[::1]:5000", "http://[::1]:5000", 200),
        ("127.0.0.1", "127.0.0.1:5000", "http://example.com", 403),
        ("127.0.0.1", "127.0.0.1:5000", "http://127.0.0.1:8000", 403),
        ("127.0.0.1", "127.0.0.1:5000", "null", 403),
        ("127.0.0.1", "example.com:5000", "http://example.com:5000", 403),
        ("127.0.0.1", "localhost.example.com", None, 403),
        ("127.0.0.1", "192.0.2.1", None, 403),
        ("127.0.0.1", "[", None, 403),
        ("0.0.0.0", "192.0.2.1:5000", "http://192.0.2.1:5000", 200),
        ("0.0.0.0", "example.com:5000", None, 403),
    ],
)
def test_which_hosts_and_origins_are_served(listen_host, host, origin, status):
    client = Client(OriginGuard(Response("served"), listen_host), use_cookies=False)
    environ = {"HTTP_HOST": host, **({"HTTP_ORIGIN": origin} if origin else {})}
    assert client.get("/", environ_overrides=environ).status_code == status


@pytest.mark.parametrize("header", [{"Origin": "http://example.com"}, {"Host": "example.com"}])
def test_the_guard_covers_the_page_the_routes_and_the_socket(url, writer, header):
    write = requests.put(f"{url}/api/v1/config/memory", json={"value": "x"}, headers=header)
    reads = [requests.get(url + path, headers=header) for path in ("/", "/socket.io/?EIO=4")]
    assert [reply.status_code for reply in (write, *reads)] == [403] * 3
    assert writer.session.work.settings.memory == ""

    address = url.replace("http", "ws") + "/socket.io/?EIO=4&transport=websocket"
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        websocket.create_connection(address, **{name.lower(): one for name, one in header.items()})
