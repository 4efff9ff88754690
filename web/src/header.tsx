import { hasUnsaved, save } from "./saving";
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
        onChange={(event) => {
          const id = Number(event.currentTarget.value);
          save().then(() => act("open_story", { id }));
        }}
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
        onClick={() => save().then(() => act("new_story", {}))}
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
  return <span class="storage">{hasUnsaved.value ? "Not stored yet" : "Stored"}</span>;
}
