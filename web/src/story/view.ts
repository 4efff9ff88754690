// The one editor. The writer's changes go to `sync`, and every other change comes from there.

import { type ChangeSet, EditorState, Transaction } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { batch, effect, signal, untracked } from "@preact/signals";
import { openId } from "../state";
import { contextMarks } from "./context-marks";
import { loadFrom } from "./earlier";
import { editing } from "./editing";
import { setSheet, sheetField } from "./fields";
import type { Replacement } from "./merge";
import { passageMarks } from "./passage-marks";
import { follow, holdTop, scrolling, stopFollowing } from "./scrolling";
import type { Sheet } from "./sheet";
import { speakers } from "./speakers";
import { stream } from "./stream";
import { noteTyping, sheet } from "./sync";
import { tokenMarks } from "./tokens";

const KEYSTROKES = ["input.type", "delete.backward", "delete.forward"];

/** Where the caret goes with a change that the writer has asked the server for. */
type Lead = "after the reply" | "to the change";
let lead: Lead | null = null;

/** The writer is at work in the text, so that "this passage" is the one at the caret. */
export const isInText = signal(false);

const isTheWriters = ({ docChanged, effects }: Transaction) =>
  docChanged && !effects.some((effect) => effect.is(setSheet));

const listener = EditorView.updateListener.of((update) => {
  const { transactions, startState, state, view } = update;
  const typed = transactions.filter(isTheWriters);
  if (typed.length || transactions.some((one) => one.isUserEvent("select"))) lead = null;
  batch(() => {
    editorState.value = state;
    if (update.focusChanged && view.hasFocus) isInText.value = true;
    if (typed.length === 0) return;
    // Enter is a plain "input".
    const isTyping = typed.every(
      (one) =>
        KEYSTROKES.some((kind) => one.isUserEvent(kind)) ||
        one.annotation(Transaction.userEvent) === "input",
    );
    noteTyping(startState.field(sheetField), state.field(sheetField), isTyping);
  });
});

const nonce = document.querySelector<HTMLElement>("meta[property=csp-nonce]")?.nonce;
const extensions = [
  EditorView.cspNonce.of(nonce ?? ""),
  sheetField,
  editing,
  stream,
  // The earlier of two marks lies inside the later.
  tokenMarks,
  contextMarks,
  speakers,
  passageMarks,
  scrolling,
  listener,
];

function freshState(): EditorState {
  const doc = sheet.peek().text;
  return EditorState.create({ doc, selection: { anchor: doc.length }, extensions });
}

export const editorState = signal(freshState());
export const view = new EditorView({ state: editorState.peek() });

/** Undefined leaves the caret beside the words that it was beside. */
function caretAfter(changes: ChangeSet, last: Replacement): number | undefined {
  const { doc, selection } = view.state;
  const fromEnd = doc.length - selection.main.head;
  if (lead === "to the change") {
    // There is no telling " word" from "word " here, and the first is how people type.
    const hasSlid = last.to < doc.length && doc.sliceString(last.from - 1, last.from) === " ";
    const isAmbiguous =
      hasSlid && (last.insert || doc.sliceString(last.from, last.to)).endsWith(" ");
    return changes.mapPos(last.to, 1) - Number(isAmbiguous);
  }
  const keepsToEnd = lead === "after the reply" || (fromEnd === 0 && !isInText.peek());
  return keepsToEnd ? Math.max(0, changes.newLength - fromEnd) : undefined;
}

function show(next: Sheet): void {
  const old = view.state.field(sheetField);
  const list = old.changesTo(next);
  const changes = view.state.changes(list);
  const last = list.at(-1);
  const isEarlierText = next.first < old.first && last?.to === 0;
  const anchor = last && !isEarlierText ? caretAfter(changes, last) : undefined;
  view.dispatch({
    changes,
    selection: anchor === undefined ? undefined : { anchor },
    effects: [setSheet.of(next), ...(isEarlierText ? holdTop(view, last.insert.length) : [])],
    scrollIntoView: anchor !== undefined && lead === "to the change",
  });
}

let shownId = openId.peek();
effect(() => {
  const [id, next] = [openId.value, sheet.value];
  untracked(() => {
    if (id === shownId) return show(next);
    shownId = id;
    view.setState(freshState());
    editorState.value = view.state;
    isInText.value = false;
    showEnd();
  });
});

export function showEnd(): void {
  view.dispatch({ effects: EditorView.scrollIntoView(view.state.doc.length) });
  follow(view);
}

/** Until the writer moves the caret, or this is called with null. */
export function leadCaret(where: Lead | null): void {
  lead = where;
}

/** Scroll to a passage of the branch being read, and put the caret there. */
export async function revealPassage(num: number): Promise<void> {
  await loadFrom(num);
  const part = view.state.field(sheetField).numbered(num);
  if (!part) return;
  const anchor = part.from + part.text.trimEnd().length;
  stopFollowing();
  isInText.value = true;
  view.dispatch({
    selection: { anchor },
    effects: EditorView.scrollIntoView(anchor, { y: "center" }),
  });
}
