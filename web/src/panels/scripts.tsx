import { Switch } from "../controls";
import { field } from "../saving";
import { send } from "../server";
import { scripts } from "../state";

export function ScriptsPanel() {
  return (
    <>
      <p class="help">
        Lua scripts steer every token. Put your own in the <code>userscripts</code> folder beside
        your stories, and reload this page.
      </p>
      {scripts.value.map(({ id, title, description, enabled, error }) => (
        <div key={id} class="card">
          <Switch
            label={title}
            help={description}
            field={field(`script/${id}`, enabled, (enabled) =>
              send("switch_script", { id, enabled }),
            )}
          />
          {error && <p class="problem">{error}</p>}
        </div>
      ))}
    </>
  );
}
