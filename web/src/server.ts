// The connection: events go to the state, and commands come back with a reply.

import { batch } from "@preact/signals";
import { io } from "socket.io-client";
import { type Commands, type Events, LOST, type Reply } from "./protocol";
import { save } from "./saving";
import { connected, forget, handlers, notices, notify } from "./state";

const socket = io({
  transports: ["websocket"],
  reconnectionDelay: 300,
  reconnectionDelayMax: 2000,
});

function handle<Name extends keyof Events>(name: Name, event: Events[Name]): void {
  // Until `state` has come, there is nothing for a change to apply to.
  if (connected.value) batch(() => handlers[name]?.(event));
}

socket.onAny(handle);
socket.on("state", (state: Events) =>
  batch(() => {
    forget();
    connected.value = true;
    for (const name of Object.keys(state) as (keyof Events)[]) handle(name, state[name]);
  }),
);
socket.on("disconnect", () => {
  connected.value = false;
});

export async function send<Name extends keyof Commands>(
  name: Name,
  payload: Commands[Name],
): Promise<Reply<Name>> {
  return socket.connected ? socket.emitWithAck<string>(name, payload).catch(() => LOST) : LOST;
}

/** Store what has been typed, send a command, and tell the writer if it is refused. */
export async function act<Name extends keyof Commands>(
  name: Name,
  payload: Commands[Name],
): Promise<Reply<Name>> {
  notices.value = [];
  await save();
  const reply = await send(name, payload);
  if (!reply.ok) notify("error", reply.error);
  return reply;
}
