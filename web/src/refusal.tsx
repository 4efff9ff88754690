// Why a field was not stored, and the choice to make if someone else wrote there first.

import type { Field } from "./saving";

/** The server's errors begin with a field's name in the API, which means nothing to the writer. */
export const withoutName = (error: string) => error.replace(/^\w+: /, "");

export function Refusal({ field }: { field: Pick<Field<unknown>, "error" | "rival"> }) {
  const { error, rival } = field;
  if (!error) return null;
  if (!rival) {
    return (
      <p class="problem" role="alert">
        {withoutName(error)}
      </p>
    );
  }
  const theirs = [rival.value].flat().join(", ");
  return (
    <div class="rival">
      <p class="problem" role="alert">
        This was changed elsewhere, so yours is not stored. It now {theirs ? "says:" : "is empty."}
      </p>
      {theirs && <blockquote>{theirs}</blockquote>}
      <div class="buttons">
        <button type="button" onClick={rival.keepMine}>
          Keep mine
        </button>
        <button type="button" onClick={rival.takeTheirs}>
          Take theirs
        </button>
      </div>
    </div>
  );
}
