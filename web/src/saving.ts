// There is no save button: each field is stored as it is typed, and kept here until it has been.

import { computed, signal } from "@preact/signals";
import type { Reply } from "./protocol";
import { connected, story } from "./state";

interface Change {
  value: unknown;
  store: () => Promise<Reply>;
  error?: string;
}

const unsaved = signal(new Map<string, Change>());
let saving: Promise<void> = Promise.resolve();

export const hasUnsaved = computed(() => unsaved.value.size > 0);

function put(key: string, change: Change | undefined): void {
  const changes = new Map(unsaved.value);
  if (change) changes.set(key, change);
  else changes.delete(key);
  unsaved.value = changes;
}

/** Resolves once all that was typed is stored or refused. One at a time keeps them in order. */
export function save(): Promise<void> {
  saving = saving.then(async () => {
    for (const [key, change] of unsaved.value) {
      // What was typed into one story waits for that story to be open again.
      if (change.error || !key.startsWith(`${story.value.id}/`)) continue;
      const reply = await change.store();
      if (!reply.ok && reply.lost) return;
      if (unsaved.value.get(key) !== change) continue;
      put(key, reply.ok ? undefined : { ...change, error: reply.error });
    }
  });
  return saving;
}

export interface Field<Value> {
  value: Value;
  error: string | undefined;
  set: (value: Value) => void;
}

/** The stored value, unless the writer has typed a newer one. */
export function field<Value>(
  name: string,
  stored: Value,
  store: (value: Value) => Promise<Reply>,
): Field<Value> {
  const key = `${story.value.id}/${name}`;
  const change = unsaved.value.get(key);
  return {
    value: change ? (change.value as Value) : stored,
    error: change?.error,
    set(value) {
      put(key, { value, store: () => store(value) });
      save();
    },
  };
}

connected.subscribe((isConnected) => isConnected && save());
addEventListener("beforeunload", (event) => {
  if ([...unsaved.value.values()].some((change) => !change.error)) event.preventDefault();
});
