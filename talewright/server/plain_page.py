"""Pages that need no script and no other file, and so work before the page is built or let in."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from werkzeug import Response

POLICY = "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"

_templates = Environment(
    loader=PackageLoader("talewright"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def plain_page(template: str, status: int = 200, **values: Any) -> Response:
    style, digest = _style()
    html = _templates.get_template(template).render(style=style, **values)
    policy = f"{POLICY}; script-src 'none'; style-src 'sha256-{digest}'; form-action 'self'"
    return Response(html, status, {"Content-Security-Policy": policy}, mimetype="text/html")


@cache
def _style() -> tuple[str, str]:
    style = _templates.get_template("plain.css").render()
    return style, b64encode(sha256(style.encode()).digest()).decode()
