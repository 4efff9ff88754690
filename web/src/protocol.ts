// The Socket.IO API, as docs/socket-api.md describes it.

export interface Passage {
  id: number;
  num: number;
  author: "writer" | "model";
  revision: number;
  text: string;
  alternatives: number[];
}

export interface EntryValues {
  keys: string[];
  secondary_keys: string[];
  content: string;
  comment: string;
  constant: boolean;
}

export type Entry = EntryValues & { uid: number };

export interface Script {
  id: string;
  title: string;
  description: string;
  enabled: boolean;
  error: string | null;
}

/** The settings that the page shows. */
export interface Settings {
  mode: "story" | "adventure" | "chat";
  chatname: string;
  botname: string;
  memory: string;
  authors_note: string;
  authors_note_depth: number;
  world_info_depth: number;
  dynamicscan: boolean;
  max_length: number;
  max_context_length: number;
  n: number;
  gen_mode: "standard" | "until_newline" | "until_sentence_end" | "forever" | "until_eos";
  stop_sequence: string[];
  temperature: number;
  top_p: number;
  top_k: number;
  min_p: number;
  rep_pen: number;
  frmttriminc: boolean;
  frmtrmblln: boolean;
  singleline: boolean;
}

export interface Events {
  story: {
    id: number;
    start: number;
    removed: number;
    passages: Passage[];
    can_undo: boolean;
    can_redo: boolean;
  };
  stories: { stories: { id: number; opening: string }[] };
  draft: { text: string };
  settings: { values: Partial<Settings> };
  lore: { entries: Entry[]; removed: number[] };
  scripts: { scripts: Script[] };
  model: {
    name: string;
    status: "loading" | "ready" | "failed" | "cancelled";
    message: string;
    progress: number | null;
    max_context_length: number | null;
  };
  start: { generation: number; replaces: number | null; texts: string[] };
  token: { generation: number; sequence: number; offset: number; text: string };
  done: {
    generation: number;
    sequences: { text: string; finish_reason: string; generated_tokens: number }[];
    prompt_tokens: number;
    evaluated_tokens: number;
    lore: number[];
    warnings: string[];
    error: string | null;
  };
  notice: { level: "warning" | "error"; message: string };
}

type Nothing = Record<string, never>;

export interface Commands {
  submit: { text: string; action: boolean };
  retry: Nothing;
  abort: Nothing;
  undo: Nothing;
  redo: Nothing;
  pick: { id: number };
  edit: { id: number; text: string; revision: number };
  draft: { text: string; story: number };
  new_story: Nothing;
  open_story: { id: number };
  change_settings: { values: Partial<Settings>; story: number };
  add_entry: Partial<EntryValues>;
  change_entry: { uid: number; values: Partial<EntryValues> };
  delete_entry: { uid: number };
  switch_script: { id: string; enabled: boolean };
  cancel_load: Nothing;
  load_again: Nothing;
}

export type Reply = { ok: true } | { ok: false; error: string; lost?: true };
