import { useKeptFocus } from "../focus";
import { EntryCard } from "../lore/entry";
import { addFolder, FolderHeading, folded } from "../lore/folder";
import type { Entry, Panel } from "../protocol";
import { act } from "../server";
import { folders, lore, openId, panels } from "../state";

export function LorePanel() {
  useKeptFocus();
  const entriesIn = (uid: number | null) => lore.value.filter(({ folder }) => folder === uid);
  const card = (entry: Entry) => <EntryCard key={entry.uid} entry={entry} />;
  // One flat list, so that a card stays open as it moves to another folder.
  const rows = entriesIn(null).map(card);
  for (const folder of folders.value) {
    const entries = entriesIn(folder.uid);
    rows.push(
      <FolderHeading key={`folder/${folder.uid}`} folder={folder} entries={entries.length} />,
    );
    if (!folded.value.includes(folder.uid)) rows.push(...entries.map(card));
  }
  return (
    <>
      <p class="help">
        The model reads an entry while one of its keys stands in the recent text, whoever wrote it.
      </p>
      {rows}
      <div class="buttons">
        <button type="button" onClick={() => act("add_entry", { story: openId.value })}>
          Add an entry
        </button>
        <button type="button" onClick={addFolder}>
          Add a folder
        </button>
      </div>
      {panels.value.map(
        (panel) => panel.lore.length > 0 && <ScriptLore key={panel.id} {...panel} />,
      )}
    </>
  );
}

function ScriptLore({ title, lore }: Panel) {
  return (
    <>
      <div>
        <h2>From {title}</h2>
        <p class="help">The script keeps these itself, and they follow undo.</p>
      </div>
      {lore.map(({ name, keys, content, constant }) => (
        <details key={name} class="card">
          <summary>{name}</summary>
          <p class="help">{constant ? "Always in the context" : `Keys: ${keys.join(", ")}`}</p>
          <p class="content">{content}</p>
        </details>
      ))}
    </>
  );
}
