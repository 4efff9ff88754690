// There is no save button: each field is stored as it is typed, and kept here until it has been.

import { computed, type ReadonlySignal, signal } from "@preact/signals";
import { LOST, type Reply } from "./protocol";
import { remembered } from "./remembered";
import { connected, openId } from "./state";

const PAUSE_MS = 1000;

/** What a text was typed over. */
interface Base<Value> {
  seen: Value;
  /** Sent, but with no answer, so it may or may not have been stored. */
  unanswered?: Value | undefined;
}

interface Change {
  value: unknown;
  storyId: number;
  store: () => Promise<Reply>;
  error?: string | undefined;
  /** Of a guarded field. The changes of one run of typing share it. */
  base?: Base<unknown> | undefined;
}

/** Something that stores what is typed into it in a way of its own. */
interface Keeper {
  store: () => Promise<void>;
  hasUnsaved: ReadonlySignal<boolean>;
  /** For any story, open or not. */
  holdsWords: () => boolean;
  hasRefused: ReadonlySignal<boolean>;
}

type Typed = Record<string, { value: unknown; base: Base<unknown> }>;

const unsaved = signal(new Map<string, Change>());
const keepers = signal<Keeper[]>([]);
/** The changes of guarded fields, in a form that outlasts a reload. */
const typed = remembered<Typed>("fields", {}, sessionStorage);
/** Those from before a reload. Only a field knows how it is stored, so each waits to be shown. */
const leftOver = new Map(Object.entries(typed.peek()));
let saving: Promise<void> = Promise.resolve();
let pause: ReturnType<typeof setTimeout> | undefined;

// What was typed into one story waits for that story to be open again.
const isHere = (change: Change) => change.storyId === openId.value;

export const hasUnsaved = computed(
  () =>
    [...unsaved.value.values()].some(isHere) || keepers.value.some((one) => one.hasUnsaved.value),
);
export const hasRefused = computed(
  () =>
    [...unsaved.value.values()].some((change) => isHere(change) && change.error) ||
    keepers.value.some((one) => one.hasRefused.value),
);

export function addKeeper(keeper: Keeper): void {
  keepers.value = [...keepers.value, keeper];
}

function remember(): void {
  const guarded = [...unsaved.peek()].flatMap(([key, { value, base }]) =>
    base ? [[key, { value, base }]] : [],
  );
  typed.value = Object.fromEntries([...leftOver, ...guarded]);
}

function put(key: string, change: Change | undefined): void {
  const changes = new Map(unsaved.value);
  if (change) changes.set(key, change);
  else changes.delete(key);
  unsaved.value = changes;
  remember();
}

/** Resolves once all that was typed is stored or refused. One at a time keeps them in order. */
export async function save(): Promise<void> {
  saving = saving.then(async () => {
    for (const [key, change] of unsaved.value) {
      if (change.error || !isHere(change) || !connected.value) continue;
      const reply = await change.store();
      const mustWait = !reply.ok && (reply.lost || !isHere(change));
      if (mustWait || unsaved.value.get(key) !== change) continue;
      put(key, reply.ok ? undefined : { ...change, error: reply.error });
    }
  });
  await Promise.all([saving, ...keepers.peek().map((keeper) => keeper.store())]);
}

/** What someone else stored while the writer was typing. */
export interface Rival<Value> {
  value: Value;
  keepMine: () => void;
  takeTheirs: () => void;
}

export interface Field<Value> {
  rival?: Rival<Value> | undefined;
  value: Value;
  error?: string | undefined;
  set: (value: Value) => void;
}

export interface StoredField<Value> extends Field<Value> {
  /** For a value whose half-typed forms should not be stored. */
  setAtPause: (value: Value) => void;
  isStored: boolean;
  /** Go back to the stored value, if the typed one was refused. Returns why it was. */
  dropIfRefused: () => string | undefined;
}

const keyOf = (name: string) => `${openId.value}/${name}`;

export const isSame = (one: unknown, other: unknown) =>
  JSON.stringify(one) === JSON.stringify(other);

function bind<Value>(
  key: string,
  stored: Value,
  changeTo: (value: Value) => Change,
): StoredField<Value> {
  const change = unsaved.value.get(key);
  return {
    value: change ? (change.value as Value) : stored,
    error: change?.error,
    isStored: !change,
    set(value) {
      put(key, changeTo(value));
      save();
    },
    setAtPause(value) {
      put(key, changeTo(value));
      clearTimeout(pause);
      pause = setTimeout(save, PAUSE_MS);
    },
    dropIfRefused() {
      const error = unsaved.value.get(key)?.error;
      if (error) put(key, undefined);
      return error;
    },
  };
}

/** The stored value, unless the writer has typed a newer one. The last to be stored wins. */
export function field<Value>(
  name: string,
  stored: Value,
  store: (value: Value, storyId: number) => Promise<Reply>,
): StoredField<Value> {
  const storyId = openId.value;
  return bind(keyOf(name), stored, (value) => ({
    value,
    storyId,
    store: () => store(value, storyId),
  }));
}

/**
 * A field for text, whose `store` must fail if what is stored is neither `seen` nor the new value.
 * `storedAs` is for a value that the server keeps in another form than it was sent in.
 */
export function guardedField<Value>(
  name: string,
  stored: Value,
  store: (value: Value, seen: Value, storyId: number) => Promise<Reply>,
  storedAs = (sent: Value) => sent,
): StoredField<Value> {
  const storyId = openId.value;
  const key = keyOf(name);

  async function storeOver(base: Base<Value>, value: Value): Promise<Reply> {
    // Sending it again does no harm either way, and then the stored value is known.
    if (base.unanswered !== undefined && base.unanswered !== value) {
      await storeOver(base, base.unanswered);
      if (base.unanswered !== undefined) return LOST;
    }
    base.unanswered = value;
    remember();
    const reply = await store(value, base.seen, storyId);
    if (reply.ok || !reply.lost) base.unanswered = undefined;
    if (reply.ok) base.seen = storedAs(value);
    remember();
    return reply;
  }
  function over(base: Base<Value>, value: Value): Change {
    return { value, storyId, base, store: () => storeOver(base, value) };
  }

  const left = leftOver.get(key);
  if (left) {
    leftOver.delete(key);
    put(key, over(left.base as Base<Value>, left.value as Value));
    save();
  }

  const change = unsaved.value.get(key);
  const isRivalled = change?.error !== undefined && !isSame(change.base?.seen, stored);
  const text = bind(key, stored, (value) => {
    const base = unsaved.value.get(key)?.base as Base<Value> | undefined;
    // Typing on does not settle a conflict.
    return {
      ...over(base ?? { seen: stored }, value),
      error: isRivalled ? change.error : undefined,
    };
  });
  if (!isRivalled) return text;
  const keepMine = () => {
    put(key, over({ seen: stored }, text.value));
    save();
  };
  return { ...text, rival: { value: stored, keepMine, takeTheirs: text.dropIfRefused } };
}

connected.subscribe(save);
openId.subscribe(save);
addEventListener("beforeunload", (event) => {
  // What waits for another story, or for its field to be shown, would go with the tab too.
  const holdsFields = unsaved.value.size > 0 || leftOver.size > 0;
  if (!holdsFields && !keepers.value.some((one) => one.holdsWords())) return;
  save();
  event.preventDefault();
});
