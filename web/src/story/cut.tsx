// What was trimmed from the last reply, which a click puts back.

import { computed } from "@preact/signals";
import { focusComposer } from "../composer";
import { act } from "../server";
import { isIdle, openId, story } from "../state";

const cut = computed(() => (isIdle.value ? story.value.cut.trim() : ""));

function putBack(): void {
  focusComposer();
  act("restore_cut", { story: openId.value });
}

export function Cut() {
  if (!cut.value) return null;
  return (
    <button type="button" class="cut" onClick={putBack}>
      Put back <q>{cut}</q>
    </button>
  );
}
