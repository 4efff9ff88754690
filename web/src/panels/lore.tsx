import { useState } from "preact/hooks";
import { ListLine, Switch, TextBox } from "../controls";
import type { Entry, EntryValues } from "../protocol";
import { field } from "../saving";
import { act, send } from "../server";
import { lastTurn, lore } from "../state";

export function LorePanel() {
  return (
    <>
      <p class="help">
        The model reads an entry while one of its keys stands in the recent text, whoever wrote it.
      </p>
      {lore.value.map((entry) => (
        <EntryCard key={entry.uid} entry={entry} />
      ))}
      <button type="button" onClick={() => act("add_entry", {})}>
        Add an entry
      </button>
    </>
  );
}

function EntryCard({ entry }: { entry: Entry }) {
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
    <details class="card" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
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
      <Switch label="Always in the context" field={part("constant")} />
      <button type="button" onClick={remove}>
        Delete
      </button>
    </details>
  );
}
