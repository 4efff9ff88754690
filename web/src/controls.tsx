// Labelled form controls, each bound to a field that stores itself.

import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import type { Settings } from "./protocol";
import { type Field, field } from "./saving";
import { send } from "./server";
import { settings } from "./state";

export function setting<Name extends keyof Settings>(name: Name): Field<Settings[Name]> {
  const stored = (settings.value as Settings)[name];
  return field(name, stored, (value) => send("change_settings", { values: { [name]: value } }));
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
  field: { error: string | undefined };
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

export function TextBox(props: Props<string> & { rows: number; placeholder?: string }) {
  return (
    <Labelled kind="stacked" {...props}>
      {(id) => (
        <textarea
          id={id}
          rows={props.rows}
          placeholder={props.placeholder}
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
          onBlur={() => setTyped(null)}
        />
      )}
    </Labelled>
  );
}

export function TextLine(props: Props<string>) {
  return <Parsed kind="stacked" show={String} parse={String} {...props} />;
}

export function NumberLine(props: Props<number>) {
  const parse = (text: string) =>
    text.trim() ? Number(text.replace(/,(?!\d{3})/, ".")) : Number.NaN;
  const show = (value: number) => (Number.isNaN(value) ? "" : String(value));
  return <Parsed kind="inline" numeric show={show} parse={parse} {...props} />;
}

export function ListLine(props: Props<string[]>) {
  const parse = (text: string) =>
    text
      .split(/[,，、]/)
      .map((item) => item.trim().replaceAll("\\n", "\n"))
      .filter(Boolean);
  const show = (items: string[]) => items.join(", ").replaceAll("\n", "\\n");
  return <Parsed kind="stacked" show={show} parse={parse} {...props} />;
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

export function Choice<Value extends string>(
  props: Props<Value> & { options: Record<Value, string> },
) {
  return (
    <Labelled kind="inline" {...props}>
      {(id) => (
        <select
          id={id}
          value={props.field.value}
          onChange={(event) => props.field.set(event.currentTarget.value as Value)}
        >
          {Object.entries<string>(props.options).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      )}
    </Labelled>
  );
}
