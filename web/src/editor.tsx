// Editing a passage in place, and changing to one of its alternatives.

import { signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import type { Passage } from "./protocol";
import { field, save } from "./saving";
import { act, send } from "./server";
import { story } from "./state";

/** The passage as it was when its editor opened, and where it was clicked. */
export const editing = signal<{ passage: Passage; caret: number } | null>(null);

/** The revision that the writer's text was typed over. Any other means that someone else wrote. */
let baseRevision = 0;

const shownNow = (id: number) => story.value.passages.find((passage) => passage.id === id);

function textOf(passage: Passage) {
  const { id } = passage;
  return field(`passage/${id}`, (shownNow(id) ?? passage).text, async (text) => {
    const reply = await send("edit", { id, text, revision: baseRevision });
    if (reply.ok) baseRevision = shownNow(id)?.revision ?? baseRevision;
    return reply;
  });
}

/** Close the editor, and open another if asked. Words that could not be stored keep it open. */
export async function edit(next: typeof editing.value): Promise<void> {
  await save();
  if (!editing.value || textOf(editing.value.passage).isStored) editing.value = next;
}

export function Editor({ passage, caret }: { passage: Passage; caret: number }) {
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    box.current?.setSelectionRange(caret, caret);
    box.current?.focus({ preventScroll: true });
  }, [caret]);
  const text = textOf(passage);
  const current = shownNow(passage.id);
  if (!current && text.isStored) return null;
  const isRivalled = text.error && current && current.revision !== baseRevision;
  return (
    <div class="editor">
      <textarea
        ref={box}
        aria-label="Passage"
        value={text.value}
        onInput={(event) => {
          if (text.isStored && current) baseRevision = current.revision;
          // Each pause becomes one revision, and one step of undo.
          text.setAtPause(event.currentTarget.value);
        }}
        onKeyDown={(event) => event.key === "Escape" && !event.isComposing && edit(null)}
      />
      {text.error && <p class="problem">{text.error}</p>}
      {isRivalled && <blockquote>{current.text}</blockquote>}
      <div class="buttons">
        {!text.error && (
          <button type="button" onClick={() => edit(null)}>
            Done
          </button>
        )}
        {isRivalled && (
          <button
            type="button"
            onClick={() => {
              baseRevision = current.revision;
              text.set(text.value);
            }}
          >
            Keep mine
          </button>
        )}
        {text.error && (
          <button type="button" onClick={text.dropIfRefused}>
            Discard mine
          </button>
        )}
        {current && <Alternatives passage={current} />}
      </div>
    </div>
  );
}

export function Alternatives({ passage }: { passage: Passage }) {
  const { alternatives } = passage;
  if (alternatives.length < 2) return null;
  const index = alternatives.indexOf(passage.id);
  const step = (label: string, sign: string, id: number | undefined) => (
    <button
      type="button"
      aria-label={label}
      disabled={id === undefined}
      onClick={() => id !== undefined && edit(null).then(() => act("pick", { id }))}
    >
      {sign}
    </button>
  );
  return (
    <nav class="alternatives" aria-label="Alternatives">
      {step("Previous alternative", "‹", alternatives[index - 1])}
      {index + 1} of {alternatives.length}
      {step("Next alternative", "›", alternatives[index + 1])}
    </nav>
  );
}
