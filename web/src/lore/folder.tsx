// The line above a folder's entries, where it is named, folded, added to and deleted.

import { signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import type { Folder } from "../protocol";
import { field, save } from "../saving";
import { act, send } from "../server";
import { openId } from "../state";

export const folded = signal<number[]>([]);
const justAdded = signal<number | null>(null);

function setFolded(uid: number, isFolded: boolean): void {
  const others = folded.value.filter((other) => other !== uid);
  folded.value = isFolded ? [...others, uid] : others;
}

export async function addFolder(): Promise<void> {
  const reply = await act("add_folder", { name: "New folder", story: openId.value });
  if (!reply.ok) return;
  setFolded(reply.uid, false);
  justAdded.value = reply.uid;
}

export function FolderHeading({ folder, entries }: { folder: Folder; entries: number }) {
  const { uid } = folder;
  const name = field(`folder/${uid}`, folder.name, (name) => send("rename_folder", { uid, name }));
  const isFolded = folded.value.includes(uid);
  const isNew = justAdded.value === uid;
  const box = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (!isNew) return;
    box.current?.focus();
    box.current?.select();
    justAdded.value = null;
  }, [isNew]);

  const addEntry = () => {
    setFolded(uid, false);
    act("add_entry", { folder: uid, story: openId.value });
  };
  const remove = () => {
    if (entries === 0 || confirm("Delete this folder? Its entries are kept.")) {
      act("delete_folder", { uid });
    }
  };
  return (
    <div class="folder">
      <button
        type="button"
        class="quiet"
        aria-label={`Entries in ${folder.name}`}
        aria-expanded={!isFolded}
        onClick={() => setFolded(uid, !isFolded)}
      >
        {isFolded ? "▸" : "▾"}
      </button>
      <input
        ref={box}
        type="text"
        aria-label="Folder name"
        title="Click to rename"
        value={name.value}
        onInput={(event) => name.setAtPause(event.currentTarget.value)}
        onBlur={() => save().then(name.dropIfRefused)}
      />
      <span class="help">{entries === 1 ? "1 entry" : `${entries} entries`}</span>
      <button
        type="button"
        class="quiet"
        aria-label={`Add an entry to ${folder.name}`}
        onClick={addEntry}
      >
        Add
      </button>
      <button type="button" class="quiet" aria-label={`Delete ${folder.name}`} onClick={remove}>
        Delete
      </button>
      {name.error && (
        <p class="problem" role="alert">
          {name.error}
        </p>
      )}
    </div>
  );
}
