// Editing a passage in place, and changing to one of its alternatives.

import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Fold } from "./fold";
import { Marking } from "./passage/marking";
import { Revisions } from "./passage/revisions";
import type { Passage, Reply } from "./protocol";
import { Refusal } from "./refusal";
import { guardedField, save } from "./saving";
import { act, send } from "./server";
import { isIdle, model, shownNow } from "./state";

/** The passage as it was when its editor opened, and where it was clicked. */
export const editing = signal<{ passage: Passage; caret: number } | null>(null);

async function storeText(id: number, text: string, seen: string): Promise<Reply> {
  const current = shownNow(id);
  if (!current) return { ok: false, error: "This passage is no longer in the story." };
  if (current.text === text) return { ok: true };
  if (current.text !== seen) return { ok: false, error: "This passage was changed elsewhere." };
  return send("edit", { id, text, revision: current.revision });
}

function textOf(passage: Passage) {
  const { id } = passage;
  const stored = (shownNow(id) ?? passage).text;
  return guardedField(`passage/${id}`, stored, (text, seen) => storeText(id, text, seen));
}

/** Close the editor, and open another if asked. Words that could not be stored keep it open. */
export async function edit(next: typeof editing.value): Promise<void> {
  await save();
  if (!editing.value || textOf(editing.value.passage).isStored) editing.value = next;
}

export function Editor({ passage, caret }: { passage: Passage; caret: number }) {
  const box = useRef<HTMLTextAreaElement>(null);
  // Before the box is painted, or this could undo a selection that has been made in it.
  useLayoutEffect(() => {
    box.current?.setSelectionRange(caret, caret);
    box.current?.focus({ preventScroll: true });
  }, [caret]);
  const text = textOf(passage);
  const current = shownNow(passage.id);
  if (!current && text.isStored) return null;
  const canWrite = current && !text.error && isIdle.value && model.value?.status === "ready";

  async function writeFromCaret(branch: boolean) {
    if (!box.current) return;
    // Offsets count code points, and JavaScript's own indexes do not.
    const offset = [...box.current.value.slice(0, box.current.selectionStart)].length;
    await edit(null);
    const stored = shownNow(passage.id);
    if (editing.value || !stored) return;
    act("generate_at", { id: stored.id, revision: stored.revision, offset, branch });
  }

  return (
    <div class="editor">
      <textarea
        ref={box}
        aria-label="Passage"
        value={text.value}
        // Each pause becomes one revision, and one step of undo.
        onInput={(event) => text.setAtPause(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Escape" && !event.isComposing && edit(null)}
      />
      <Refusal field={current ? text : { error: text.error }} />
      <div class="buttons">
        {!text.error && (
          <button type="button" onClick={() => edit(null)}>
            Done
          </button>
        )}
        {text.error && !(current && text.rival) && (
          <button type="button" onClick={text.dropIfRefused}>
            Discard mine
          </button>
        )}
        <button
          type="button"
          title="The model writes here, and the text after it stays."
          disabled={!canWrite}
          onClick={() => writeFromCaret(false)}
        >
          Write from the caret
        </button>
        <button
          type="button"
          title="The story goes on from here. The text after it stays on the old branch."
          disabled={!canWrite}
          onClick={() => writeFromCaret(true)}
        >
          Branch from the caret
        </button>
        {current && <Alternatives passage={current} />}
      </div>
      {current && (
        <>
          <Marking passage={current} />
          <Fold label="Revisions">
            <Revisions
              passage={current}
              restore={(earlier) => save().then(() => textOf(passage).set(earlier))}
            />
          </Fold>
        </>
      )}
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
