// One world-info entry, as a card that opens into its form.

import { useState } from "preact/hooks";
import { Choice, ListLine, Switch, TextBox } from "../controls";
import type { Entry, EntryValues } from "../protocol";
import { type Field, field } from "../saving";
import { act, send } from "../server";
import { folders, lastTurn } from "../state";

export function EntryCard({ entry }: { entry: Entry }) {
  const { uid } = entry;
  const [isOpen, setOpen] = useState(entry.content === "");
  const part = <Name extends keyof EntryValues>(name: Name) =>
    field(`lore/${uid}/${name}`, entry[name] as EntryValues[Name], (value) =>
      send("change_entry", { uid, values: { [name]: value } }),
    );
  const remove = () => {
    if (entry.content === "" || confirm("Delete this entry? That cannot be undone.")) {
      act("delete_entry", { uid });
    }
  };
  return (
    <details
      class={entry.folder === null ? "card" : "card filed"}
      open={isOpen}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        {entry.keys.join(", ") || entry.content.slice(0, 30) || "New entry"}
        {lastTurn.value?.lore.includes(uid) && <span class="badge">in context</span>}
      </summary>
      <ListLine label="Keys" help="Whole words, with commas between." field={part("keys")} />
      <TextBox label="Text" rows={3} field={part("content")} />
      <ListLine
        label="Secondary keys"
        help="If there are any, one must appear as well."
        field={part("secondary_keys")}
      />
      {entry.secondary_keys.length > 0 && (
        <Switch label="Use the secondary keys" field={part("selective")} />
      )}
      <Switch label="Always in the context" field={part("constant")} />
      {folders.value.length > 0 && <FolderChoice folder={part("folder")} />}
      <button type="button" onClick={remove}>
        Delete
      </button>
    </details>
  );
}

function FolderChoice({ folder }: { folder: Field<number | null> }) {
  // Not the bare uids, since an object puts keys that are whole numbers first.
  const keyOf = (uid: number | null) => `#${uid}`;
  const choices = [{ uid: null, name: "None" }, ...folders.value];
  return (
    <Choice
      label="Folder"
      options={Object.fromEntries(choices.map(({ uid, name }) => [keyOf(uid), name]))}
      field={{
        value: keyOf(folder.value),
        error: folder.error,
        set: (key) => folder.set(choices.find(({ uid }) => keyOf(uid) === key)?.uid ?? null),
      }}
    />
  );
}
