"""Play the open story in a terminal: `python examples/player.py [URL [TOKEN]]`.

Type a line to send it, or /retry, /undo or /redo. Ctrl-D quits.
It needs `pip install "python-socketio[client]"`.
"""

import sys
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any

import socketio

Event = tuple[str, dict[str, Any]]


def in_order(inbox: SimpleQueue[Event]) -> Iterator[Event]:
    """This client handles each event in a thread of its own, so one can overtake another."""
    early: dict[int, Event] = {}
    wanted = -1
    while (heard := inbox.get())[0] != "disconnect":
        early[heard[1]["update"]] = heard
        if heard[0] == "state":
            wanted = heard[1]["update"]
        while wanted in early:
            yield early.pop(wanted)
            wanted += 1
    sys.exit("The server has gone.")


def show_reply(events: Iterator[Event], generation: int) -> None:
    shown_chars = 0
    for name, event in events:
        if name == "token" and (event["generation"], event["sequence"]) == (generation, 0):
            # Formatting may take the end of a reply back.
            print("\b \b" * (shown_chars - event["offset"]) + event["text"], end="", flush=True)
            shown_chars = event["offset"] + len(event["text"])
        elif name == "done" and event["generation"] == generation:
            print("", *event["warnings"], event["error"] or "", sep="\n")
            return


def play(url: str = "http://127.0.0.1:5000", token: str = "") -> None:
    inbox: SimpleQueue[Event] = SimpleQueue()
    client = socketio.Client(reconnection=False, handle_sigint=False)
    client.on("*", lambda name, event: inbox.put((name, event)))
    client.on("disconnect", lambda _reason: inbox.put(("disconnect", {})))
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    client.connect(url, headers, auth={"tail": 10}, transports=["websocket"])
    try:
        events = in_order(inbox)
        _, state = next(events)
        print("".join(passage["text"] for passage in state["story"]["passages"]), flush=True)
        for line in map(str.strip, sys.stdin):
            command = (line[1:], {}) if line.startswith("/") else ("submit", {"text": line})
            reply = client.call(*command, timeout=None)
            if "generation" in reply:
                show_reply(events, reply["generation"])
            else:
                print(reply.get("error", "Done."), flush=True)
    finally:
        client.disconnect()


if __name__ == "__main__":
    play(*sys.argv[1:])
