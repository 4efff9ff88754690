// Labelled form controls, each bound to a field that stores itself.

import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import type { Settings } from "./protocol";
import { type Field, field, type StoredField, save } from "./saving";
import { send } from "./server";
import { settings } from "./state";

export function setting<Name extends keyof Settings>(name: Name): StoredField<Settings[Name]> {
  const stored = (settings.value as Settings)[name];
  return field(name, stored, (value, story) =>
    send("change_settings", { values: { [name]: value }, story }),
  );
}

interface Props<Value> {
  label: string;
  help?: string;
  field: Field<Value>;
}

function Labelled(props: {
  kind: string;
  label: string;
  help?: string;
  field: { error?: string | undefined };
  children: (id: string) => ComponentChildren;
}) {
  const id = useId();
  return (
    <div class={`control ${props.kind}`}>
      <label for={id}>{props.label}</label>
      {props.children(id)}
      {props.help && <p class="help">{props.help}</p>}
      {props.field.error && (
        <p class="problem" role="alert">
          {props.field.error.replace(/^\w+: /, "")}
        </p>
      )}
    </div>
  );
}

export function TextBox(props: Props<string> & { rows: number; onLeave?: () => void }) {
  return (
    <Labelled kind="stacked" {...props}>
      {(id) => (
        <textarea
          id={id}
          rows={props.rows}
          onBlur={props.onLeave}
          value={props.field.value}
          onInput={(event) => props.field.set(event.currentTarget.value)}
        />
      )}
    </Labelled>
  );
}

/** While it has the focus it shows what was typed, such as `0.` or `mill, `, not what that means. */
function Parsed<Value>(
  props: Props<Value> & {
    kind: string;
    show: (value: Value) => string;
    parse: (text: string) => Value;
    numeric?: boolean;
    onLeave?: () => void;
  },
) {
  const [typed, setTyped] = useState<string | null>(null);
  return (
    <Labelled {...props}>
      {(id) => (
        <input
          id={id}
          type="text"
          inputMode={props.numeric ? "decimal" : "text"}
          autocomplete="off"
          value={typed ?? props.show(props.field.value)}
          onInput={(event) => {
            setTyped(event.currentTarget.value);
            props.field.set(props.parse(event.currentTarget.value));
          }}
          onBlur={() => {
            setTyped(null);
            props.onLeave?.();
          }}
        />
      )}
    </Labelled>
  );
}

export function TextLine(props: Props<string>) {
  return <Parsed kind="stacked" show={String} parse={String} {...props} />;
}

function parseNumber(text: string): number {
  const hasThousands = /^\s*[1-9]\d{0,2}(,\d{3})+\s*$/.test(text);
  return text.trim() ? Number(text.replaceAll(",", hasThousands ? "" : ".")) : Number.NaN;
}

export function NumberLine(props: Props<number> & { field: StoredField<number> }) {
  return (
    <Parsed
      {...props}
      kind="inline"
      numeric
      show={(value) => (Number.isNaN(value) ? "" : String(value))}
      parse={parseNumber}
      field={{ ...props.field, set: props.field.setAtPause }}
      onLeave={() => save().then(props.field.dropIfRefused)}
    />
  );
}

/** Words with commas between. */
export function ListLine(props: Props<string[]>) {
  const parse = (text: string) =>
    text
      .split(/[,，、]/)
      .map((item) => item.trim())
      .filter(Boolean);
  return <Parsed kind="stacked" show={(items) => items.join(", ")} parse={parse} {...props} />;
}

/** Exact strings, one to a line, in which `\n` stands for a line break. */
export function ListBox({ field, ...props }: Props<string[]>) {
  const [typed, setTyped] = useState<string | null>(null);
  const show = (item: string) => item.replaceAll("\\", "\\\\").replaceAll("\n", "\\n");
  const parse = (line: string) =>
    line.replace(/\\[n\\]/g, (pair) => (pair === "\\n" ? "\n" : "\\"));
  const set = (text: string) => {
    setTyped(text);
    field.set(text.split("\n").filter(Boolean).map(parse));
  };
  const value = typed ?? field.value.map(show).join("\n");
  return (
    <TextBox {...props} rows={2} field={{ ...field, value, set }} onLeave={() => setTyped(null)} />
  );
}

export function Switch(props: Props<boolean>) {
  return (
    <Labelled kind="inline" {...props}>
      {(id) => (
        <input
          id={id}
          type="checkbox"
          checked={props.field.value}
          onChange={(event) => props.field.set(event.currentTarget.checked)}
        />
      )}
    </Labelled>
  );
}

/** The options are values with their labels, or values that are their own labels. */
export function Choice<Value extends string>(
  props: Props<Value> & { options: Record<Value, string> | Value[] },
) {
  const options = Array.isArray(props.options)
    ? props.options.map((value) => [value, value])
    : Object.entries<string>(props.options);
  return (
    <Labelled kind="inline" {...props}>
      {(id) => (
        <select
          id={id}
          value={props.field.value}
          onChange={(event) => props.field.set(event.currentTarget.value as Value)}
        >
          {options.map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      )}
    </Labelled>
  );
}
