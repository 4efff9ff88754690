import { useState } from "preact/hooks";
import { LorePanel } from "./panels/lore";
import { MarksPanel } from "./panels/marks";
import { MemoryPanel } from "./panels/memory";
import { ScriptsPanel } from "./panels/scripts";
import { SettingsPanel } from "./panels/settings";

const PANELS = {
  Memory: MemoryPanel,
  "World info": LorePanel,
  Marks: MarksPanel,
  Settings: SettingsPanel,
  Scripts: ScriptsPanel,
};
type Tab = keyof typeof PANELS;

export function Sidebar() {
  const [open, setOpen] = useState<Tab>("Memory");
  const Panel = PANELS[open];
  return (
    <aside>
      <div role="tablist">
        {(Object.keys(PANELS) as Tab[]).map((tab) => (
          <button
            key={tab}
            type="button"
            role="tab"
            aria-selected={tab === open}
            onClick={() => setOpen(tab)}
          >
            {tab}
          </button>
        ))}
      </div>
      <div role="tabpanel" aria-label={open}>
        <Panel />
      </div>
    </aside>
  );
}
