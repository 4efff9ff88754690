import { useState } from "preact/hooks";
import { Library } from "./library/library";
import { titleOf } from "./library/row";
import { shortName } from "./models/state";
import { hasRefused, hasUnsaved } from "./saving";
import { changedScripts } from "./scripts/files";
import { act } from "./server";
import { connected, isIdle, model, openId, stories, story } from "./state";

export function Header() {
  const [isBrowsing, setBrowsing] = useState(false);
  const open = stories.value.find(({ id }) => id === openId.value);
  return (
    <header>
      <h1>Talewright</h1>
      <button type="button" onClick={() => setBrowsing(true)}>
        Library
      </button>
      {isBrowsing && <Library onClose={() => setBrowsing(false)} />}
      <button
        type="button"
        disabled={!isIdle.value || story.value.passages.length === 0}
        onClick={() => act("new_story", {})}
      >
        New story
      </button>
      <span class="story-title">{open && titleOf(open)}</span>
      <span class="model-name">
        {model.value?.status === "ready" && shortName(model.value.name)}
      </span>
      <Storage />
    </header>
  );
}

function Storage() {
  if (!connected.value) return <span class="storage problem">Reconnecting…</span>;
  if (hasRefused.value) return <span class="storage problem">Not stored</span>;
  if (changedScripts.value.length) return <span class="storage">Script not saved</span>;
  return <span class="storage">{hasUnsaved.value ? "Not stored yet" : "Stored"}</span>;
}
