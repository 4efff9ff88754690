// What an empty story shows: scenarios to begin with, and the way to bring in one's own.

import { useAnswer } from "./asking";
import { focusComposer } from "./composer";
import { ImportButton } from "./library/importer";
import { act, send } from "./server";
import { isIdle } from "./state";
import "./styles/welcome.css";

async function start(name: string): Promise<void> {
  const reply = await act("start_scenario", { name });
  if (reply.ok) focusComposer();
}

export function Welcome() {
  const reply = useAnswer(() => send("list_scenarios", {}), []);
  return (
    <section class="beginning" aria-label="Ways to begin">
      <h2>Begin a story</h2>
      <p>Write its first lines below, and the model will carry on. Or step into one of these.</p>
      <div class="scenarios">
        {reply?.ok &&
          reply.scenarios.map(({ name, title, mode, description }) => (
            <button key={name} type="button" disabled={!isIdle.value} onClick={() => start(name)}>
              <span class="mode">{mode}</span>
              <span class="title">{title}</span>
              <span class="help">{description}</span>
            </button>
          ))}
      </div>
      <div class="buttons">
        <ImportButton>Import a file</ImportButton>
        <span class="help">
          Or drop it here: a save, a character card, a lorebook or plain text.
        </span>
      </div>
    </section>
  );
}
