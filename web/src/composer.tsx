// Where the writer types, and the buttons that move the story on or back.

import { useState } from "preact/hooks";
import { Choice, setting } from "./controls";
import { field, save } from "./saving";
import { act, send } from "./server";
import { connected, draft, lastTurn, model, notices, story, turn } from "./state";

const MODES = { story: "Story", adventure: "Adventure", chat: "Chat" };
const ADVENTURE_INPUTS = { action: "Action", story: "Narration" };
const ENDINGS: Record<string, string> = {
  length: "Reached the output length",
  end_token: "The model ended its text",
  stop_sequence: "Reached a stop sequence",
  chat_turn: "Your turn",
  line: "End of the line",
  sentence: "End of the sentence",
  script: "Halted by a script",
  abort: "Stopped",
  error: "Failed",
};

export function Composer() {
  const [input, setInput] = useState<keyof typeof ADVENTURE_INPUTS>("action");
  const [isWaiting, setWaiting] = useState(false);
  const text = field("draft", draft.value, (text) => send("draft", { text }));
  const mode = setting("mode");
  const hasBegun = story.value.passages.length > 0;
  const isBusy = isWaiting || turn.value !== null;
  const isFree = connected.value && !isBusy;
  const canSend = isFree && (hasBegun || text.value.trim() !== "");

  async function play(command: () => Promise<boolean>) {
    notices.value = [];
    setWaiting(true);
    await save();
    await command();
    setWaiting(false);
  }
  // The server empties the draft as it stores the submission, so a refused one stays in the box.
  const submit = () =>
    play(() => act("submit", { text: text.value, action: hasBegun && input === "action" }));

  return (
    <section class="composer" aria-label="Composer">
      <textarea
        aria-label="Your text"
        rows={2}
        placeholder={hasBegun ? hint(mode.value, input) : "The lighthouse had been dark for…"}
        value={text.value}
        readOnly={isWaiting}
        onInput={(event) => text.set(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === "Escape" && isBusy) act("abort", {});
          if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
          event.preventDefault();
          if (canSend) submit();
        }}
      />
      {text.error && <p class="problem">{text.error}</p>}
      <div class="buttons">
        <button type="button" class="primary" disabled={!canSend} onClick={submit}>
          Send
        </button>
        <button type="button" disabled={!isBusy} onClick={() => act("abort", {})}>
          Stop
        </button>
        <button
          type="button"
          disabled={!isFree || !hasBegun || model.value?.status !== "ready"}
          onClick={() => play(() => act("retry", {}))}
        >
          Retry
        </button>
        <button
          type="button"
          disabled={!isFree || !story.value.canUndo}
          onClick={() => act("undo", {})}
        >
          Undo
        </button>
        <button
          type="button"
          disabled={!isFree || !story.value.canRedo}
          onClick={() => act("redo", {})}
        >
          Redo
        </button>
        <span class="spacer" />
        {mode.value === "adventure" && hasBegun && (
          <Choice
            label="Input"
            options={ADVENTURE_INPUTS}
            field={{ value: input, set: setInput, error: undefined }}
          />
        )}
        <Choice label="Mode" options={MODES} field={mode} />
      </div>
      <p class="help" role="status">
        {status(isWaiting)}
      </p>
    </section>
  );
}

function hint(mode: keyof typeof MODES, input: keyof typeof ADVENTURE_INPUTS): string {
  if (mode === "chat") return "What do you say?";
  if (mode === "adventure" && input === "action") return "What do you do?";
  return "Add to the story, or send nothing to let the model go on";
}

function status(isWaiting: boolean): string {
  if (turn.value) return turn.value.texts.some(Boolean) ? "Writing…" : "Reading…";
  if (isWaiting) return "Waiting for the model…";
  const done = lastTurn.value;
  const first = done?.sequences[0];
  if (!done || !first) return "Enter sends. Shift+Enter starts a new line.";
  const ending = ENDINGS[first.finish_reason] ?? first.finish_reason;
  const outcome = done.sequences.some(({ text }) => text) ? ending : `${ending}, with no text`;
  return `${outcome} · ${first.generated_tokens} tokens written · ${done.prompt_tokens} in the context, ${done.evaluated_tokens} read afresh`;
}
