"""The Flask application: the page, the API and the socket, behind one guard."""

from pathlib import Path
from wsgiref.types import WSGIApplication

from flask import Flask, Response, render_template
from flask_socketio import SocketIO
from werkzeug.exceptions import ServiceUnavailable

from talewright.server.errors import OPENAI_PREFIX, register_error_handlers
from talewright.server.guard import OriginGuard
from talewright.server.kobold_api import kobold_api
from talewright.server.openai_api import openai_api
from talewright.server.sockets import connect_sockets
from talewright.session.session import Session

MAX_BODY_BYTES = 32 << 20
PACKAGE = Path(__file__).parent.parent

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def create_app(session: Session, listen_host: str) -> WSGIApplication:
    app = Flask("talewright", root_path=str(PACKAGE))
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    app.url_map.strict_slashes = False
    register_error_handlers(app)
    for version in ("v1", "latest"):
        app.register_blueprint(kobold_api(session), name=version, url_prefix=f"/api/{version}")
    app.register_blueprint(openai_api(session), url_prefix=OPENAI_PREFIX)

    @app.get("/")
    def page() -> str:
        if not (PACKAGE / "static" / "app.js").exists():
            raise ServiceUnavailable("The page has not been built. Start with `python3 run.py`.")
        return render_template("index.html")

    @app.after_request
    def secure(response: Response) -> Response:
        response.headers.update(SECURITY_HEADERS)
        return response

    socketio = SocketIO(
        app,
        async_mode="threading",
        max_http_buffer_size=MAX_BODY_BYTES,
        # So that `state` follows the handshake, where every client is ready to hear it.
        always_connect=True,
    )
    connect_sockets(socketio, session)
    return OriginGuard(app, listen_host)
