"""Builds the session and the application, and serves them until the user quits."""

import logging
import signal
import webbrowser
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from threading import Thread

from talewright.console import Console
from talewright.server.app import create_app
from talewright.server.guard import is_loopback
from talewright.server.listener import Listener
from talewright.session.launch import Launch
from talewright.session.session import Session

log = logging.getLogger(__name__)


def serve(
    *,
    launch: Launch,
    host: str,
    port: int,
    data_dir: Path,
    context: int | None,
    scripts: Sequence[Path],
    open_browser: bool,
) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("talewright").setLevel(logging.INFO)
    listener = Listener(host, port)
    with closing(Session(data_dir, launch, max_window=context, scripts=scripts)) as session:
        session.listen(Console().show)
        server = listener.server(create_app(session, host))
        log.info("Talewright is at %s (Ctrl-C quits). Stories are in %s", listener.url, data_dir)
        if not is_loopback(host):
            log.warning("Anyone who can reach %s can change your stories and your model.", host)
        if open_browser:
            # Some browsers do not return until they are closed.
            Thread(target=webbrowser.open, args=(listener.url,), daemon=True).start()
        for number in _QUIT_SIGNALS:
            signal.signal(number, _quit)
        session.start()
        server.serve_forever()


# Closing the terminal is quitting too. Windows has no SIGHUP.
_QUIT_SIGNALS = [
    number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")
]


def _quit(*_: object) -> None:
    """End `serve_forever`. A second signal ends the process without waiting."""
    for number in _QUIT_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    raise KeyboardInterrupt
