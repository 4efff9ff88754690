// The backups, and the offer of the last one after the database was found damaged.

import { useState } from "preact/hooks";
import { act } from "../server";
import { backups, stories } from "../state";
import { showTime } from "../time";

const showSize = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`;

export function Backups() {
  const [restored, setRestored] = useState<string[]>([]);
  async function restore(name: string) {
    if ((await act("restore_backup", { name })).ok) setRestored((names) => [...names, name]);
  }
  return (
    <ul class="rows" aria-label="Backups">
      <li class="help">
        {backups.value.backups.length > 0
          ? "Restoring adds a copy of each story in the backup. Nothing is replaced."
          : "There is none yet. One is taken at each start, and every 10 minutes as you write."}
      </li>
      {backups.value.backups.map(({ name, taken_at, size, label }) => (
        <li key={name} class="buttons">
          {showTime(taken_at)}
          <span class="help spacer">
            {showSize(size)}
            {label && ` · ${label.replaceAll("-", " ")}`}
          </span>
          {restored.includes(name) && <span role="status">Restored</span>}
          <button type="button" class="quiet" onClick={() => restore(name)}>
            Restore
          </button>
        </li>
      ))}
    </ul>
  );
}

async function recover(name: string): Promise<void> {
  const reply = await act("restore_backup", { name });
  if (!reply.ok) return;
  const newest = stories.value.find(({ id, is_trashed }) => reply.ids.includes(id) && !is_trashed);
  if (newest) act("open_story", { id: newest.id });
}

export function DamageBanner() {
  const [isDismissed, setDismissed] = useState(false);
  const { damage } = backups.value;
  if (!damage || isDismissed) return null;
  const { message, offered } = damage;
  return (
    <div class="message error" role="alert">
      <p>{message}</p>
      {offered && (
        <button type="button" class="primary" onClick={() => recover(offered)}>
          Restore the backup
        </button>
      )}
      <button type="button" onClick={() => setDismissed(true)}>
        Dismiss
      </button>
    </div>
  );
}
