"""Who may use the server: its access token, and the other sites that the user has allowed."""

import ipaddress
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from talewright.errors import StorageError

TOKEN_FILE = "token"
ANY_ORIGIN = "*"

# What a header, a cookie and a link all carry unchanged.
_TOKEN = re.compile(r"[\w.~-]{16,256}", re.ASCII)


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    """Without one, the server answers only to this machine's names for itself."""
    origins: Collection[str] = ()

    @classmethod
    def of(
        cls, host: str, data_dir: Path, origins: Collection[str] = (), require_token: bool = False
    ) -> Self:
        needs_token = require_token or not is_loopback(host)
        return cls(stored_token(data_dir) if needs_token else None, origins)

    def is_token(self, text: str | None) -> bool:
        if self.token is None or text is None:
            return False
        return secrets.compare_digest(text.encode(errors="replace"), self.token.encode())

    def allows(self, origin: str) -> bool:
        return ANY_ORIGIN in self.origins or origin.lower() in self.origins

    @property
    def is_open_to_all_sites(self) -> bool:
        """Any site can take the origin `null`, by putting its script in a sandboxed frame."""
        return self.token is None and self.allows("null")


def stored_token(data_dir: Path) -> str:
    """Made at the first call. Users may put one of their own in its place."""
    path = data_dir / TOKEN_FILE
    try:
        if not path.exists():
            path.touch(mode=0o600)
        if not (token := path.read_text("utf-8-sig", errors="replace").strip()):
            path.chmod(0o600)
            path.write_text(f"{(token := secrets.token_urlsafe(24))}\n")
    except OSError as error:
        raise StorageError(f"{path} cannot hold the access token: {error.strerror}.") from error
    if not _TOKEN.fullmatch(token):
        raise StorageError(
            f"The access token in {path} must be 16 to 256 of A-Z, a-z, 0-9 and . _ ~ - "
            "in UTF-8. Delete the file to get a new one."
        )
    return token


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
