import { signal } from "@preact/signals";
import { LorePanel } from "./panels/lore";
import { MarksPanel } from "./panels/marks";
import { MemoryPanel } from "./panels/memory";
import { ModelPanel } from "./panels/model";
import { ScriptsPanel } from "./panels/scripts";
import { SettingsPanel } from "./panels/settings";

const PANELS = {
  Memory: MemoryPanel,
  "World info": LorePanel,
  Marks: MarksPanel,
  Settings: SettingsPanel,
  Scripts: ScriptsPanel,
  Model: ModelPanel,
};
type Tab = keyof typeof PANELS;

const openTab = signal<Tab>("Memory");

/** On a narrow screen the sidebar lies below the story. */
export function showTab(tab: Tab): void {
  openTab.value = tab;
  requestAnimationFrame(() => document.querySelector("aside")?.scrollIntoView());
}

export function Sidebar() {
  const open = openTab.value;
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
            onClick={() => {
              openTab.value = tab;
            }}
          >
            {tab}
          </button>
        ))}
      </div>
      <div key={open} role="tabpanel" aria-label={open}>
        <Panel />
      </div>
    </aside>
  );
}
