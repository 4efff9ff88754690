// Where the writer types, and the buttons that move the story on or back.

import { useEffect, useRef, useState } from "preact/hooks";
import { Choice, setting } from "./controls";
import { edit } from "./editor";
import type { Reply } from "./protocol";
import { Refusal } from "./refusal";
import { guardedField } from "./saving";
import { act, send } from "./server";
import { connected, draft, lastTurn, model, openId, story, turn } from "./state";

const TURN_GAP_MS = 400;

const MODES = { story: "Story", adventure: "Adventure", chat: "Chat", instruct: "Instruct" };
const ADVENTURE_INPUTS = { action: "Action", story: "Narration" };
const OPENINGS = {
  story: "Write the first lines",
  adventure: "First set the scene: who are you, and where?",
  chat: "First set the scene: who is talking, and where?",
  instruct: "Tell the model what to write",
};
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
  const [sent, setSent] = useState<string | null>(null);
  const isWaiting = sent !== null;
  const text = guardedField("draft", draft.value, storeDraft);
  const here = { story: openId.value };
  const mode = setting("mode");
  const hasBegun = story.value.passages.length > 0;
  const isBusy = isWaiting || turn.value !== null;
  const canStop = useLingering(isBusy);
  const isFree = connected.value && !isBusy;
  const canSend = isFree && (hasBegun || text.value.trim() !== "");

  // Sent text leaves the box at once, so that the writer can type on. It stays in the stored draft
  // until the server has it as a passage, or until they do.
  const shown = text.value === sent ? "" : text.value;
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => box.current?.focus(), []);
  const latest = useRef(text);
  latest.current = text;

  async function play(words: string, command: () => Promise<Reply>) {
    setSent(words);
    box.current?.focus();
    await edit(null);
    const reply = await command();
    const { value, set, dropIfRefused } = latest.current;
    if (reply.ok && words && value === words) dropIfRefused();
    if (!reply.ok && words && value && value !== words) set(`${words}\n${value}`);
    setSent(null);
  }
  const submit = () =>
    play(shown, () => act("submit", { text: shown, action: input === "action", ...here }));

  return (
    <section class="composer" aria-label="Composer">
      <textarea
        ref={box}
        aria-label="Your text"
        rows={2}
        placeholder={sent || (hasBegun ? hint(mode.value, input) : OPENINGS[mode.value])}
        value={shown}
        onInput={(event) => text.set(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === "Escape" && canStop) stop();
          if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
          event.preventDefault();
          if (canSend) submit();
        }}
      />
      <Refusal field={text} />
      <div class="buttons">
        <button type="button" class="primary" disabled={!canSend} onClick={submit}>
          Send
        </button>
        <button type="button" disabled={!canStop} onClick={stop}>
          Stop
        </button>
        <button
          type="button"
          disabled={!isFree || !hasBegun || model.value?.status !== "ready"}
          onClick={() => play("", () => act("retry", here))}
        >
          Retry
        </button>
        <button
          type="button"
          disabled={!isFree || !story.value.canUndo}
          onClick={() => act("undo", here)}
        >
          Undo
        </button>
        <button
          type="button"
          disabled={!isFree || !story.value.canRedo}
          onClick={() => act("redo", here)}
        >
          Redo
        </button>
        <div class="buttons modes">
          {mode.value === "adventure" && hasBegun && (
            <Choice
              label="Input"
              options={ADVENTURE_INPUTS}
              field={{ value: input, set: setInput }}
            />
          )}
          <Choice label="Mode" options={MODES} field={mode} />
        </div>
      </div>
      <p class="help" role="status">
        {status(isWaiting)}
      </p>
    </section>
  );
}

async function storeDraft(text: string, seen: string, story: number): Promise<Reply> {
  const reply = await send("draft", { text, seen, story });
  // Sending a draft empties it, perhaps just as the writer types on. That leaves nothing to protect.
  const wasEmptied = !reply.ok && !reply.lost && seen !== "" && draft.value === "";
  return wasEmptied ? send("draft", { text, seen: "", story }) : reply;
}

// Not by `act`, which first stores what was typed, and storing may have to wait for a script.
const stop = () => send("abort", {});

/** A script can start one turn after another, and Stop must not miss a click between the two. */
function useLingering(isBusy: boolean): boolean {
  const [wasBusy, setWasBusy] = useState(false);
  useEffect(() => {
    if (isBusy) return setWasBusy(true);
    const timer = setTimeout(() => setWasBusy(false), TURN_GAP_MS);
    return () => clearTimeout(timer);
  }, [isBusy]);
  return isBusy || wasBusy;
}

function hint(mode: keyof typeof MODES, input: keyof typeof ADVENTURE_INPUTS): string {
  if (mode === "instruct") return "Tell the model what to write next";
  if (mode === "chat") return "What do you say?";
  if (mode === "adventure" && input === "action") return "What do you do?";
  return "Add to the story, or send nothing to let the model go on";
}

function status(isWaiting: boolean): string {
  if (turn.value) return turn.value.texts.some(Boolean) ? "Writing… Esc stops." : "Reading…";
  if (isWaiting) return "Waiting for the model…";
  const done = lastTurn.value;
  const first = done?.sequences[0];
  if (!done || !first) return "Enter sends. Shift+Enter starts a new line.";
  const ending = ENDINGS[first.finish_reason] ?? first.finish_reason;
  const outcome = done.sequences.some(({ text }) => text) ? ending : `${ending}, with no text`;
  return `${outcome} · Tokens: ${first.generated_tokens} written, ${done.prompt_tokens} in the context, ${done.evaluated_tokens} read afresh`;
}
