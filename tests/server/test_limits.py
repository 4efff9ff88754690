from contextlib import closing

import pytest
import websocket

from talewright.server.app import MAX_BODY_BYTES


def padded(size):
    return b'{"value": "Fog"}'.ljust(size)


@pytest.mark.parametrize("wrap", [bytes, lambda data: iter([data])], ids=["stated", "chunked"])
def test_the_size_of_a_body(api, writer, wrap):
    status, reply = api("PUT", "/config/memory", data=wrap(padded(MAX_BODY_BYTES + 1)))
    assert (status, "32 MB" in reply["detail"]["msg"]) == (413, True)
    assert writer.session.work.settings.memory == ""
    assert api("PUT", "/config/memory", data=wrap(padded(MAX_BODY_BYTES - 1))) == (200, {})


def test_the_nesting_of_a_body(api):
    def send(levels):
        inner = "[" * (levels - 1) + "]" * (levels - 1)
        return api("PUT", "/config/memory", data=f'{{"value": "", "other": {inner}}}')

    assert send(200) == (200, {})
    for levels in (202, 1_000_000):
        status, reply = send(levels)
        assert (status, "200 levels" in reply["detail"]["msg"]) == (400, True)


def test_the_nesting_of_a_socket_command(url):
    address = url.replace("http", "ws") + "/socket.io/?EIO=4&transport=websocket"
    with closing(websocket.create_connection(address, timeout=60)) as socket:
        socket.recv()
        socket.send("40")

        def send(levels):
            socket.send(f'421["draft",{{"text":"a","other":{"[" * levels}{"]" * levels}}}]')
            return next(one for one in iter(socket.recv, "") if one.startswith("431"))

        assert "nested too deeply" in send(100_000)
        assert '"ok":true' in send(900)


def test_a_number_too_long_to_read(api):
    assert api("GET", "/story/" + "9" * 5000)[0] == 404
    assert api("PUT", "/config/top_k", data='{"value": ' + "9" * 5000 + "}")[0] == 400
