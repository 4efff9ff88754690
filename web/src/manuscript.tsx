// The story as prose, with the reply that is streaming in.

import { computed } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Alternatives, Editor, edit, editing } from "./editor";
import type { Passage } from "./protocol";
import { story, turn } from "./state";

// Derived, so that the passages are not drawn again at every token.
const replaced = computed(() => turn.value?.replaces);
const insertion = computed(() => turn.value?.at);
const isWriting = computed(() => turn.value !== null);

export function Manuscript() {
  const scroller = useFollowing();
  const { passages } = story.value;
  const last = passages.at(-1);
  const edited = editing.value;
  const isAdrift = edited && !passages.some(({ id }) => id === edited.passage.id);
  return (
    <div class="manuscript" ref={scroller}>
      <div class="column">
        {passages.length === 0 && (
          <p class="welcome">
            Write the first lines of a story below, and the model will carry on from there.
          </p>
        )}
        <article aria-label="Story">
          {passages.map(
            (passage) =>
              passage.id !== replaced.value && <Text key={passage.id} passage={passage} />,
          )}
          {!insertion.value && <Stream />}
        </article>
        <Candidates />
        {isAdrift && <Editor {...edited} />}
        {last && last.id !== edited?.passage.id && !isWriting.value && (
          <Alternatives passage={last} />
        )}
      </div>
    </div>
  );
}

/** Keeps the end of the text in view, unless the reader has scrolled away from it. */
function useFollowing() {
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box?.firstElementChild) return;
    let isFollowing = true;
    let lastTop = 0;
    box.addEventListener("scroll", () => {
      const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 8;
      isFollowing = isAtEnd || (isFollowing && box.scrollTop >= lastTop);
      lastTop = box.scrollTop;
    });
    const observer = new ResizeObserver(() => {
      if (insertion.peek()) isFollowing = false;
      if (isFollowing && !editing.peek()) box.scrollTop = box.scrollHeight;
    });
    observer.observe(box);
    observer.observe(box.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return scroller;
}

function Text({ passage }: { passage: Passage }) {
  if (editing.value?.passage.id === passage.id) return <Editor {...editing.value} />;
  const at = insertion.value;
  if (at?.id === passage.id) return <Interrupted passage={passage} offset={at.offset} />;
  return (
    // biome-ignore lint/a11y/useSemanticElements: a button cannot flow across lines as prose does
    <span
      id={`passage-${passage.id}`}
      class={`passage ${passage.author}`}
      role="button"
      tabIndex={passage.text ? 0 : -1}
      title="Click to edit"
      onClick={() => {
        const selection = getSelection();
        // A click that ends a selection is for copying.
        if (selection?.isCollapsed) edit({ passage, caret: selection.focusOffset });
      }}
      onKeyUp={(event) => event.key === "Enter" && edit({ passage, caret: passage.text.length })}
    >
      {passage.text}
    </span>
  );
}

/** A passage that the model is writing into. */
function Interrupted({ passage, offset }: { passage: Passage; offset: number }) {
  const points = [...passage.text];
  return (
    <span class={`passage ${passage.author}`}>
      {points.slice(0, offset).join("")}
      <Stream />
      {points.slice(offset).join("")}
    </span>
  );
}

function Stream() {
  const { texts = [], at } = turn.value ?? {};
  return texts.length === 1 || at ? <span class="streaming">{texts[0]}</span> : null;
}

function Candidates() {
  const texts = turn.value?.texts ?? [];
  if (texts.length < 2) return null;
  return (
    <ol class="candidates" aria-label="Candidates">
      {texts.map((text, index) => (
        <li key={index} class="streaming">
          {text.trimStart()}
        </li>
      ))}
    </ol>
  );
}
