// One world-info entry, as a card that opens into its form.

import { useState } from "preact/hooks";
import { Choice, KeysLine, Switch, TextBox } from "../controls";
import { Fold } from "../fold";
import type { Entry } from "../protocol";
import type { Field } from "../saving";
import { act } from "../server";
import { folders, lastTurn } from "../state";
import { fieldsOf } from "./fields";
import { Rules } from "./rules";

const LOGIC = {
  any: "One must appear",
  all: "All must appear",
  not_any: "None may appear",
  not_all: "Not all may appear",
};

export function EntryCard({ entry }: { entry: Entry }) {
  const { uid } = entry;
  const [isOpen, setOpen] = useState(entry.content === "");
  const { part, text, keys } = fieldsOf(entry);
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
        {!entry.enabled && <span class="badge">off</span>}
      </summary>
      <KeysLine
        label="Keys"
        help="Words or /patterns/, with commas between."
        field={keys("keys")}
      />
      <TextBox label="Text" rows={3} field={text("content")} />
      <KeysLine
        label="Secondary keys"
        help="A further condition, once a key has been found."
        field={keys("secondary_keys")}
      />
      {entry.secondary_keys.length > 0 && (
        <>
          <Switch label="Use the secondary keys" field={part("selective")} />
          {entry.selective && (
            <Choice
              label="Of those"
              help="What the recent text must hold for the entry to fire."
              options={LOGIC}
              field={part("secondary_logic")}
            />
          )}
        </>
      )}
      <Switch
        label="Enabled"
        help="Switched off, it is kept but never read."
        field={part("enabled")}
      />
      <Switch label="Always in the context" field={part("constant")} />
      {folders.value.length > 0 && <FolderChoice folder={part("folder")} />}
      <Fold label="More">
        <Rules entry={entry} />
      </Fold>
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
