// The story as prose, with the reply that is streaming in at its end.

import { computed, signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Passage } from "./protocol";
import { act } from "./server";
import { story, turn } from "./state";

/** The passage as it was when its editor opened, with the writer's text. */
const editing = signal<Passage | null>(null);
// Derived, so that the passages are not drawn again at every token.
const replaced = computed(() => turn.value?.replaces);
const isWriting = computed(() => turn.value !== null);

export function Manuscript() {
  const scroller = useFollowing();
  const { passages } = story.value;
  const last = passages.at(-1);
  const editorIsAdrift = editing.value && !passages.some(({ id }) => id === editing.value?.id);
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
          <Stream />
        </article>
        <Candidates />
        {editorIsAdrift && <Editor />}
        {last && !isWriting.value && <Alternatives passage={last} />}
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
      if (isFollowing && !editing.peek()) box.scrollTop = box.scrollHeight;
    });
    observer.observe(box);
    observer.observe(box.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return scroller;
}

function Text({ passage }: { passage: Passage }) {
  if (editing.value?.id === passage.id) return <Editor />;
  const edit = () => {
    // A click that ends a selection is for copying, and an open editor may hold unsaved words.
    if (getSelection()?.isCollapsed !== false) editing.value ??= passage;
  };
  return (
    // biome-ignore lint/a11y/useSemanticElements: a button cannot flow across lines as prose does
    <span
      class={`passage ${passage.author}`}
      role="button"
      tabIndex={passage.text ? 0 : -1}
      title="Click to edit"
      onClick={edit}
      onKeyUp={(event) => event.key === "Enter" && edit()}
    >
      {passage.text}
    </span>
  );
}

function Editor() {
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => box.current?.focus(), []);
  const passage = editing.value;
  if (!passage) return null;
  const current = story.value.passages.find(({ id }) => id === passage.id);
  const close = () => {
    editing.value = null;
  };
  const keep = async () => {
    if (await act("edit", passage)) close();
    // The writer has been told of the other change, which stays in the undo history.
    else if (current) editing.value = { ...passage, revision: current.revision };
  };
  return (
    <div class="editor">
      <textarea
        ref={box}
        aria-label="Passage"
        value={passage.text}
        onInput={(event) => {
          editing.value = { ...passage, text: event.currentTarget.value };
        }}
        onKeyDown={(event) => {
          if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) keep();
        }}
      />
      <div class="buttons">
        <button type="button" class="primary" onClick={keep}>
          Keep
        </button>
        <button type="button" onClick={close}>
          Discard
        </button>
        {current && <Alternatives passage={current} onPick={close} />}
      </div>
    </div>
  );
}

function Stream() {
  const texts = turn.value?.texts;
  return texts?.length === 1 ? <span class="streaming">{texts[0]}</span> : null;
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

function Alternatives({ passage, onPick }: { passage: Passage; onPick?: () => void }) {
  const { alternatives } = passage;
  if (alternatives.length < 2) return null;
  const index = alternatives.indexOf(passage.id);
  const isEdited = editing.value?.id === passage.id && editing.value.text !== passage.text;
  const step = (label: string, sign: string, id: number | undefined) => (
    <button
      type="button"
      aria-label={label}
      disabled={id === undefined || isEdited}
      onClick={async () => id !== undefined && (await act("pick", { id })) && onPick?.()}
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
