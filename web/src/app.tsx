import { render } from "preact";
import "./appearance";
import { Composer } from "./composer";
import "./double-click";
import { keepFocusNear } from "./focus";
import { Header } from "./header";
import { DamageBanner } from "./library/backups";
import { Importer } from "./library/importer";
import { Manuscript } from "./manuscript";
import { ModelBanner, Notices } from "./messages";
import { Workbench } from "./scripts/workbench";
import { Sidebar } from "./sidebar";
import { settings } from "./state";
import { StatusPanels } from "./status";
import { TokenBanner } from "./token";
import "./styles/base.css";
import "./styles/writing.css";
import "./styles/story.css";
import "./styles/sidebar.css";
import "./styles/library.css";
import "./styles/status.css";
import "./styles/scripts.css";
import "./styles/models.css";
import "./styles/workbench.css";
import "./styles/touch.css";

function App() {
  if (!settings.value) return <p class="connecting">Connecting to Talewright…</p>;
  return (
    <>
      <Header />
      <main>
        <StatusPanels />
        <div class="writing">
          <TokenBanner />
          <DamageBanner />
          <ModelBanner />
          <Manuscript />
          <Notices />
          <Composer />
        </div>
      </main>
      <Workbench />
      <Sidebar />
      <Importer />
    </>
  );
}

render(<App />, document.body);
keepFocusNear();
