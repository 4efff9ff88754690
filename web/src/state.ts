// What the server has told this tab, and how each event changes it.

import { signal } from "@preact/signals";
import type { Entry, Events, Passage, Script, Settings } from "./protocol";

export const connected = signal(false);
export const story = signal({ id: 0, passages: [] as Passage[], canUndo: false, canRedo: false });
export const stories = signal<Events["stories"]["stories"]>([]);
export const draft = signal("");
export const settings = signal<Settings | null>(null);
export const lore = signal<Entry[]>([]);
export const scripts = signal<Script[]>([]);
export const model = signal<Events["model"] | null>(null);
export const turn = signal<Events["start"] | null>(null);
export const lastTurn = signal<Events["done"] | null>(null);
export const notices = signal<Events["notice"][]>([]);

export function notify(level: "warning" | "error", message: string): void {
  notices.value = [...notices.value.filter((old) => old.message !== message), { level, message }];
}

/** Before a `state` event, which describes everything from nothing. */
export function forget(): void {
  story.value = { ...story.value, passages: [] };
  lore.value = [];
  turn.value = null;
}

export const handlers: { [Name in keyof Events]: (event: Events[Name]) => void } = {
  story(event) {
    lastTurn.value = null;
    const old = story.value.passages;
    story.value = {
      id: event.id,
      passages: old
        .slice(0, event.start)
        .concat(event.passages, old.slice(event.start + event.removed)),
      canUndo: event.can_undo,
      canRedo: event.can_redo,
    };
  },
  stories(event) {
    stories.value = event.stories;
  },
  draft(event) {
    draft.value = event.text;
  },
  settings(event) {
    settings.value = { ...settings.value, ...event.values } as Settings;
  },
  lore(event) {
    const entries = new Map([...lore.value, ...event.entries].map((entry) => [entry.uid, entry]));
    for (const uid of event.removed) entries.delete(uid);
    lore.value = [...entries.values()];
  },
  scripts(event) {
    // A script may have failed before this tab was opened.
    const known = new Set(scripts.value.map(({ error }) => error));
    for (const { error } of event.scripts) if (error && !known.has(error)) notify("error", error);
    scripts.value = event.scripts;
  },
  model(event) {
    model.value = event;
  },
  start(event) {
    turn.value = event;
    notices.value = notices.value.filter((notice) => notice.level === "error");
  },
  token({ sequence, offset, text }) {
    if (!turn.value) return;
    // Offsets count code points, and JavaScript's own indexes do not.
    const kept = [...(turn.value.texts[sequence] ?? "")].slice(0, offset).join("");
    turn.value = { ...turn.value, texts: turn.value.texts.with(sequence, kept + text) };
  },
  done(event) {
    turn.value = null;
    lastTurn.value = event;
    for (const warning of event.warnings) notify("warning", warning);
    if (event.error) notify("error", event.error);
  },
  notice(event) {
    notify(event.level, event.message);
  },
};
