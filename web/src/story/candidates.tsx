// The candidates of a turn, side by side while they are written and until the story goes on.

import { signal } from "@preact/signals";
import { act, on } from "../server";
import { isIdle, marks, story, turn } from "../state";
import { favourite } from "./stream";

/** Those of the last turn, as the passages that they became. */
const written = signal<{ id: number; sequence: number; text: string }[]>([]);
let isAtCaret = false;
let earlierReplies: number[] = [];

on("start", ({ at, replaces }) => {
  isAtCaret = at !== null;
  earlierReplies = replaces === null ? [] : (story.peek().passages.at(-1)?.alternatives ?? []);
  written.value = [];
});

on("done", ({ sequences }) => {
  const last = story.peek().passages.at(-1);
  if (isAtCaret || last?.author !== "model" || earlierReplies.includes(last.id)) return;
  // An empty candidate is not stored, and the others are the newest alternatives.
  written.value = sequences
    .map(({ text }, sequence) => ({ text, sequence }))
    .filter(({ text }) => text)
    .map((one, index, { length }) => ({ ...one, id: last.alternatives.at(index - length) ?? 0 }));
  const picked = written.value.find(({ sequence }) => sequence === favourite.peek());
  if (picked && picked.sequence > 0) act("pick", { id: picked.id });
});

export function Candidates() {
  const streaming = turn.value?.texts;
  const last = story.value.passages.at(-1);
  const isCurrent = written.value.some(({ id, text }) => id === last?.id && text === last.text);
  const texts = streaming ?? (isCurrent ? written.value.map(({ text }) => text) : []);
  if (texts.length < 2) return null;
  return (
    <ol class="candidates" aria-label="Candidates">
      {texts.map((text, index) => {
        const id = streaming ? undefined : written.value[index]?.id;
        const isPicked = streaming ? index === favourite.value : id === last?.id;
        return <Candidate key={index} {...{ index, text, id, isPicked }} />;
      })}
    </ol>
  );
}

/** It has no id until it is stored. */
function Candidate(props: { index: number; text: string; id?: number; isPicked: boolean }) {
  const { index, id, isPicked } = props;
  const isPinned = marks.value.some((mark) => mark.id === id && mark.pinned);
  function pick() {
    if (id === undefined) favourite.value = index;
    else act("pick", { id });
  }
  return (
    <li class={isPicked ? "picked" : ""} aria-label={`Candidate ${index + 1}`}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <p tabIndex={0}>{props.text.trimStart()}</p>
      <div class="buttons">
        {turn.value?.at ? (
          <span class="help">{isPicked ? "Goes into the text" : "Kept as a revision"}</span>
        ) : (
          <>
            <button type="button" class="quiet" aria-pressed={isPicked} onClick={pick}>
              Pick
            </button>
            <button
              type="button"
              class="quiet"
              aria-pressed={isPinned}
              disabled={id === undefined || !isIdle.value}
              onClick={() => id !== undefined && act("mark", { id, pinned: !isPinned })}
            >
              Pin
            </button>
          </>
        )}
      </div>
    </li>
  );
}
