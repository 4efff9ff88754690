import { render } from "preact";
import { Composer } from "./composer";
import { Header } from "./header";
import { Manuscript } from "./manuscript";
import { ModelBanner, Notices } from "./messages";
import { Sidebar } from "./sidebar";
import { settings } from "./state";
import "./styles/base.css";
import "./styles/writing.css";
import "./styles/sidebar.css";

function App() {
  if (!settings.value) return <p class="welcome">Connecting to Talewright…</p>;
  return (
    <>
      <Header />
      <main>
        <ModelBanner />
        <Manuscript />
        <Notices />
        <Composer />
      </main>
      <Sidebar />
    </>
  );
}

render(<App />, document.body);
