// The parts of a world-info entry, as fields that store themselves.

import type { Entry, EntryValues, Keys } from "../protocol";
import { field, guardedField } from "../saving";
import { send } from "../server";
import { lore } from "../state";

export function fieldsOf(entry: Entry) {
  const { uid } = entry;
  const storeText = (name: keyof EntryValues) => (value: unknown, seen: unknown) =>
    send("change_entry", { uid, values: { [name]: value }, seen: { [name]: seen } });
  return {
    part: <Name extends keyof EntryValues>(name: Name) =>
      field(`lore/${uid}/${name}`, entry[name] as EntryValues[Name], (value) =>
        send("change_entry", { uid, values: { [name]: value } }),
      ),
    text: (name: "title" | "content" | "comment") =>
      guardedField(`lore/${uid}/${name}`, entry[name], storeText(name)),
    keys(name: "keys" | "secondary_keys" | "blocking_keys") {
      // The line that was sent comes back as a list, just before it is acknowledged.
      const parsed = () => (lore.value.find((one) => one.uid === uid) ?? entry)[name];
      return guardedField<Keys>(`lore/${uid}/${name}`, entry[name], storeText(name), parsed);
    },
  };
}
