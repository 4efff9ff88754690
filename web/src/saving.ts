// There is no save button: each field is stored as it is typed, and kept here until it has been.

import { computed, signal } from "@preact/signals";
import type { Reply } from "./protocol";
import { connected, story } from "./state";

const PAUSE_MS = 1000;

interface Change {
  value: unknown;
  storyId: number;
  store: () => Promise<Reply>;
  error?: string;
}

const unsaved = signal(new Map<string, Change>());
const openId = computed(() => story.value.id);
let saving: Promise<void> = Promise.resolve();
let pause: ReturnType<typeof setTimeout> | undefined;

// What was typed into one story waits for that story to be open again.
const isHere = (change: Change) => change.storyId === openId.value;

export const hasUnsaved = computed(() => [...unsaved.value.values()].some(isHere));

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
      if (change.error || !isHere(change)) continue;
      const reply = await change.store();
      const mustWait = !reply.ok && (reply.lost || !isHere(change));
      if (mustWait || unsaved.value.get(key) !== change) continue;
      put(key, reply.ok ? undefined : { ...change, error: reply.error });
    }
  });
  return saving;
}

export interface Field<Value> {
  value: Value;
  error?: string | undefined;
  set: (value: Value) => void;
}

export interface StoredField<Value> extends Field<Value> {
  /** For a value whose half-typed forms should not be stored. */
  setAtPause: (value: Value) => void;
  isStored: boolean;
  /** Go back to the stored value, if the typed one was refused. */
  dropIfRefused: () => void;
}

/** The stored value, unless the writer has typed a newer one. */
export function field<Value>(
  name: string,
  stored: Value,
  store: (value: Value, storyId: number) => Promise<Reply>,
): StoredField<Value> {
  const storyId = openId.value;
  const key = `${storyId}/${name}`;
  const change = unsaved.value.get(key);
  const hold = (value: Value) => put(key, { value, storyId, store: () => store(value, storyId) });
  return {
    value: change ? (change.value as Value) : stored,
    error: change?.error,
    isStored: !change,
    set(value) {
      hold(value);
      save();
    },
    setAtPause(value) {
      hold(value);
      clearTimeout(pause);
      pause = setTimeout(save, PAUSE_MS);
    },
    dropIfRefused() {
      if (unsaved.value.get(key)?.error) put(key, undefined);
    },
  };
}

connected.subscribe(save);
openId.subscribe(save);
addEventListener("beforeunload", (event) => {
  if (!hasUnsaved.value) return;
  save();
  event.preventDefault();
});
