import { computed } from "@preact/signals";
import { useState } from "preact/hooks";
import { focusComposer } from "./composer";
import { Library } from "./library/library";
import { titleOf } from "./library/row";
import { shortName } from "./models/state";
import { hasRefused, hasUnsaved } from "./outbox/outbox";
import { changedScripts } from "./scripts/files";
import { act } from "./server";
import { connected, hasBegun, isIdle, model, needsToken, openId, stories } from "./state";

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
        disabled={!isIdle.value || !hasBegun.value}
        onClick={() => act("new_story", {}).then(focusComposer)}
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

const storage = computed(() => {
  if (needsToken.value) return { text: "Needs the token", state: "problem" };
  if (!connected.value) return { text: "Reconnecting…", state: "problem" };
  if (hasRefused.value) return { text: "Not stored", state: "problem" };
  if (changedScripts.value.length) return { text: "Script not saved", state: "waiting" };
  return hasUnsaved.value ? { text: "Storing…", state: "waiting" } : { text: "Stored", state: "" };
});

function Storage() {
  const { text, state } = storage.value;
  return (
    <span class={`storage ${state}`} title={connected.value ? "Connected" : "Not connected"}>
      {text}
    </span>
  );
}
