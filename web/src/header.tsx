import { hasUnsaved } from "./saving";
import { changedScripts } from "./scripts/files";
import { act } from "./server";
import { connected, model, stories, story, turn } from "./state";

export function Header() {
  const busy = !connected.value || turn.value !== null;
  return (
    <header>
      <h1>Talewright</h1>
      <select
        aria-label="Open story"
        value={story.value.id}
        disabled={busy}
        onChange={(event) => act("open_story", { id: Number(event.currentTarget.value) })}
      >
        {stories.value.map(({ id, opening }) => (
          <option key={id} value={id}>
            {opening.trim() || "An empty story"}
          </option>
        ))}
      </select>
      <button
        type="button"
        disabled={busy || story.value.passages.length === 0}
        onClick={() => act("new_story", {})}
      >
        New story
      </button>
      <span class="model-name">{model.value?.status === "ready" && model.value.name}</span>
      <Storage />
    </header>
  );
}

function Storage() {
  if (!connected.value) return <span class="storage problem">Reconnecting…</span>;
  if (changedScripts.value.length) return <span class="storage">Script not saved</span>;
  return <span class="storage">{hasUnsaved.value ? "Not stored yet" : "Stored"}</span>;
}
