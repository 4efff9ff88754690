"""Parsing a socket command. One that is nested too deeply gets a refusal, and not silence."""

from typing import Any

from socketio.packet import Packet

from talewright.validation import with_whole_numbers

TOO_DEEP = "(nested too deeply)"


class BoundedPacket(Packet):  # type: ignore[misc]
    # The server sends only JSON, so no packet needs to be searched for bytes.
    uses_binary_events = False

    def decode(self, encoded_packet: Any) -> Any:
        try:
            attachments = super().decode(encoded_packet)
            self.data: object = with_whole_numbers(self.data)
        except RecursionError:
            # Its id has been read by now, so the refusal can be its acknowledgement.
            self.data = [TOO_DEEP]
            return 0
        return attachments


def refuse_too_deep(*_: object) -> dict[str, object]:
    return {"ok": False, "error": "The command is nested too deeply."}
