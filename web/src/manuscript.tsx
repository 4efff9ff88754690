// The story's text, and what belongs right below it.

import { computed, signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { on } from "./server";
import { story } from "./state";
import { Candidates } from "./story/candidates";
import { Cut } from "./story/cut";
import { KeySheet } from "./story/keys";
import { favourite } from "./story/stream";
import { sheet } from "./story/sync";
import { Toolbar } from "./story/toolbar";
import { Troubles } from "./story/troubles";
import { showEnd, view } from "./story/view";
import { Welcome } from "./welcome";

const count = computed(() => story.value.first + story.value.passages.length);
const isBlank = computed(() => count.value === 0 && sheet.value.ending.text === "");

/** For screen readers, which would stammer if they were told of each token. */
const finished = signal({ generation: 0, text: "" });
on("done", ({ generation, sequences }) => {
  finished.value = { generation, text: (sequences[favourite.peek()] ?? sequences[0])?.text ?? "" };
});

export function Manuscript() {
  const host = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    host.current?.append(view.dom);
    showEnd();
  }, []);
  return (
    <>
      <div class={isBlank.value ? "manuscript blank" : "manuscript"}>
        <article ref={host} aria-label="Story" data-passages={count.value} />
        {isBlank.value && <Welcome />}
      </div>
      <div class="unseen" role="log" aria-label="Finished passages">
        <p key={finished.value.generation}>{finished.value.text}</p>
      </div>
      <Cut />
      <Candidates />
      <Toolbar />
      <Troubles />
      <KeySheet />
    </>
  );
}
