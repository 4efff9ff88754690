import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

/** Its contents exist only while it is open. */
export function Fold({ label, children }: { label: string; children: ComponentChildren }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{label}</summary>
      {isOpen && children}
    </details>
  );
}
