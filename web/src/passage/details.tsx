// One passage's name, pin and revisions, and the way to its context.

import { showContextOf } from "../context/viewer";
import { Fold } from "../fold";
import type { Passage } from "../protocol";
import { rewrite } from "../story/sync";
import { Marking } from "./marking";
import { Revisions } from "./revisions";

export function PassageDetails({ passage }: { passage: Passage }) {
  const isReply = passage.author === "model";
  return (
    <section class="passage-details" aria-label="Passage details">
      <div class="buttons">
        <h3 class="spacer">
          Passage {passage.num + 1}, by {isReply ? "the model" : "you"}
        </h3>
        {isReply && (
          <button type="button" class="quiet" onClick={() => showContextOf(passage.id)}>
            What the model read
          </button>
        )}
      </div>
      <Marking passage={passage} />
      <Fold label="Revisions">
        <Revisions passage={passage} restore={(text) => rewrite(passage, text)} />
      </Fold>
    </section>
  );
}
