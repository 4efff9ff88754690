"""A socket command that is nested too deeply to parse gets a refusal, and not silence."""

from typing import Any

from socketio.packet import Packet

TOO_DEEP = "(nested too deeply)"


class BoundedPacket(Packet):  # type: ignore[misc]
    def decode(self, encoded_packet: Any) -> Any:
        try:
            return super().decode(encoded_packet)
        except RecursionError:
            # Its id has been read by now, so the refusal can be its acknowledgement.
            self.data = [TOO_DEEP]
            return 0


def refuse_too_deep(*_: object) -> dict[str, object]:
    return {"ok": False, "error": "The command is nested too deeply."}
