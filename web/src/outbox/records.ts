// The outbox's items in `localStorage`, where they outlive their tab.
// Each record has one owner, since two tabs that both sent it would double its words.

import { type Item, keyOf } from "./item";

const PREFIX = "talewright/outbox/";
/** How long a tab has to say that it is still there. */
const ROLL_CALL_MS = 1000;

export interface ItemRecord {
  storageKey: string;
  owner: string;
  item: Item;
  /** Its owner has given it up, as it does on closing. */
  isReleased: boolean;
}

const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");
const thisTab = newId();
const ownPrefix = `${PREFIX}${thisTab}/`;

/** Returns whether the browser had room for it. */
function put(storageKey: string, item: Item, isReleased: boolean): boolean {
  try {
    localStorage.setItem(storageKey, JSON.stringify({ item, isReleased }));
    return true;
  } catch {
    // An older value must not come back in its place.
    localStorage.removeItem(storageKey);
    return false;
  }
}

export const write = (item: Item) => put(ownPrefix + keyOf(item), item, false);
export const erase = (key: string) => localStorage.removeItem(ownPrefix + key);
export const remove = ({ storageKey }: ItemRecord) => localStorage.removeItem(storageKey);

/** Leave it for any tab to take. Returns whether the browser had room for it. */
export function release(item: Item): boolean {
  erase(keyOf(item));
  return put(`${PREFIX}${newId()}/${keyOf(item)}`, item, true);
}

function foreignRecords(): ItemRecord[] {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX) && !key.startsWith(ownPrefix))
    .flatMap((storageKey) => {
      const [owner = ""] = storageKey.slice(PREFIX.length).split("/");
      try {
        const { item, isReleased } = JSON.parse(localStorage.getItem(storageKey) ?? "");
        return item?.data ? [{ storageKey, owner, item, isReleased }] : [];
      } catch {
        return [];
      }
    });
}

// Web Locks would say which tabs live, but a page that is served over HTTP to a phone has none.
const channel = new BroadcastChannel(PREFIX);
channel.addEventListener("message", ({ data }) => data === "call" && channel.postMessage(thisTab));

/** Tabs that own records and do not answer. They crashed, or the system put them to sleep. */
export async function silentOwners(): Promise<Set<string>> {
  const owned = foreignRecords().filter(({ isReleased }) => !isReleased);
  const silent = new Set(owned.map(({ owner }) => owner));
  if (silent.size === 0) return silent;
  const signal = AbortSignal.timeout(ROLL_CALL_MS);
  channel.addEventListener("message", ({ data }) => silent.delete(data), { signal });
  channel.postMessage("call");
  await new Promise((resolve) => signal.addEventListener("abort", resolve));
  return silent;
}

export const abandoned = (silent: ReadonlySet<string>) =>
  foreignRecords().filter(({ owner, isReleased }) => isReleased || silent.has(owner));

/** The listener gets the key of an item that another tab took while this one did not answer. */
export function onTaken(listener: (key: string) => void): void {
  addEventListener("storage", ({ key }) => {
    if (key?.startsWith(ownPrefix) && localStorage.getItem(key) === null) {
      listener(key.slice(ownPrefix.length));
    }
  });
}
