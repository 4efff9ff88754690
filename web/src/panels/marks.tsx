import { edit } from "../editor";
import { act } from "../server";
import { isIdle, marks } from "../state";

async function goTo(id: number): Promise<void> {
  await edit(null);
  await act("go_to", { id });
  requestAnimationFrame(() => document.getElementById(`passage-${id}`)?.focus());
}

export function MarksPanel() {
  return (
    <>
      <p class="help">
        Click a passage to name or pin it, and you can return to it from here, whichever branch it
        is on.
      </p>
      {marks.value.map(({ id, num, name, pinned, opening }) => (
        <button
          key={id}
          type="button"
          class="card mark"
          disabled={!isIdle.value}
          onClick={() => goTo(id)}
        >
          <span>
            {name || `Passage ${num + 1}`}
            {pinned && <span class="badge">pinned</span>}
          </span>
          <span class="help">{opening}</span>
        </button>
      ))}
    </>
  );
}
