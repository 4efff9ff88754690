// Words that could not be stored, why, and what can be done with them.

import { HeldText } from "../outbox/held";
import { Refusal, withoutName } from "../refusal";
import { addToEnd, conflicts, keepMine, refusal, setAside, store } from "./sync";
import type { Conflict } from "./unsent";

export function Troubles() {
  // One at a time, since a replacement throughout the story can bring many.
  const [conflict] = conflicts.value;
  return (
    <>
      {conflict && (
        <section class="message error conflict" aria-label="Conflict">
          <Choice conflict={conflict} />
        </section>
      )}
      {refusal.value && (
        <div class="message error" role="alert">
          <p>Your changes to the text are not stored. {withoutName(refusal.value)}</p>
          <button type="button" onClick={store}>
            Try again
          </button>
        </div>
      )}
      <HeldText />
    </>
  );
}

function Choice({ conflict }: { conflict: Conflict }) {
  const { edit, theirs } = conflict;
  const takeTheirs = () => setAside(conflict);
  if (theirs) {
    const rival = { value: theirs.text.trim(), keepMine: () => keepMine(conflict), takeTheirs };
    return (
      <>
        <Refusal field={{ error: "changed elsewhere", rival }} />
        <p class="help">The other text stays among the revisions of passage {edit.num + 1}.</p>
      </>
    );
  }
  return (
    <div class="rival">
      <p class="problem" role="alert">
        This passage left the story while you were changing it. You had:
      </p>
      <blockquote>{edit.text.trim()}</blockquote>
      <div class="buttons">
        <button type="button" onClick={() => addToEnd(conflict)}>
          Add it to the end
        </button>
        <button type="button" onClick={takeTheirs}>
          Keep it as a revision
        </button>
      </div>
    </div>
  );
}
