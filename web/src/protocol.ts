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
  selective: boolean;
  folder: number | null;
}

export type Entry = EntryValues & { uid: number };

export interface Folder {
  uid: number;
  name: string;
}

export type OptionValue = string | number | boolean;

export interface ScriptOption {
  name: string;
  label: string;
  help: string;
  default: OptionValue;
  value: OptionValue;
  min: number | null;
  max: number | null;
  choices: string[] | null;
}

export interface Script {
  id: string;
  title: string;
  description: string;
  enabled: boolean;
  error: string | null;
  error_line: number | null;
  is_core: boolean;
  is_bundled: boolean;
  options: ScriptOption[];
}

export type ScriptPart = "source" | "config";

export interface FileVersion {
  text: string;
  revision: string;
}

export interface LogLine {
  level: "info" | "warning" | "error";
  text: string;
}

export type HookTimes = Record<string, { calls: number; seconds: number }>;

export interface PanelItem {
  label: string;
  value: string | number | null;
  max: number | null;
  list: string[] | null;
}

export interface Panel {
  id: string;
  title: string;
  items: PanelItem[];
  lore: { name: string; keys: string[]; content: string; constant: boolean }[];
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
  script_genmod_seconds: number;
  script_hook_seconds: number;
  script_memory_mb: number;
  script_ask_calls: number;
  script_ask_tokens: number;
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
  lore: { entries: Entry[]; removed: number[]; folders: Folder[] };
  scripts: { scripts: Script[] };
  script_log: { id: string; lines: LogLine[] };
  script_times: { id: string; times: HookTimes };
  panels: { panels: Panel[] };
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
  add_folder: { name: string };
  rename_folder: Folder;
  delete_folder: { uid: number };
  switch_script: { id: string; enabled: boolean };
  order_scripts: { ids: string[] };
  set_script_option: { id: string; name: string; value: OptionValue };
  reload_script: { id: string };
  new_script: { name: string };
  read_script: { id: string };
  save_script: { id: string; part: ScriptPart; text: string; revision: string | null };
  cancel_load: Nothing;
  load_again: Nothing;
}

/** What a command returns, where the page has a use for it. */
interface Results {
  add_folder: { uid: number };
  new_script: { id: string };
  read_script: { script: Record<ScriptPart, FileVersion> & { log: LogLine[]; times: HookTimes } };
  save_script: { revision: string };
}

export type Refusal = { ok: false; error: string; lost?: true };
export type Reply<Name = unknown> =
  ({ ok: true } & (Name extends keyof Results ? Results[Name] : unknown)) | Refusal;
