// Every story, in a dialog: to search, open and put in order, with the trash and the backups.

import { useState } from "preact/hooks";
import { useAnswer } from "../asking";
import { Dialog } from "../dialog";
import { Fold } from "../fold";
import { Notices } from "../messages";
import type { SearchResult, StorySummary } from "../protocol";
import { act, send } from "../server";
import { isIdle, openId, stories } from "../state";
import { Backups } from "./backups";
import { ImportButton } from "./importer";
import { StoryRow } from "./row";

export function Library({ onClose }: { onClose: () => void }) {
  const [query, setQuery] = useState("");
  const search = useAnswer(
    async () => (query.trim() ? send("search_stories", { query: query.trim() }) : null),
    [query.trim(), stories.value],
  );

  /** With no id, a new story. */
  async function open(id?: number) {
    if (id === openId.value) return onClose();
    const reply = await (id === undefined ? act("new_story", {}) : act("open_story", { id }));
    if (reply.ok) onClose();
  }
  const rows = (listed: StorySummary[], none: string, results: SearchResult[] = []) => (
    <ul class="rows">
      {listed.length === 0 && <li class="help">{none}</li>}
      {listed.map((story) => (
        <StoryRow
          key={story.id}
          story={story}
          found={results.find(({ id }) => id === story.id)}
          onOpen={() => open(story.id)}
        />
      ))}
    </ul>
  );
  const found = (results: SearchResult[]) =>
    stories.value.filter((story) => results.some(({ id }) => id === story.id));

  return (
    <Dialog label="Library" onClose={onClose}>
      <div class="buttons">
        <input
          type="search"
          class="spacer"
          aria-label="Search the stories"
          placeholder="Search every story"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <button type="button" disabled={!isIdle.value} onClick={() => open()}>
          New story
        </button>
        <ImportButton onChoose={onClose}>Import</ImportButton>
        <button type="button" onClick={onClose}>
          Close
        </button>
      </div>
      <Notices />
      {search?.ok && rows(found(search.results), "No story has that.", search.results)}
      {search?.ok === false && <p class="problem">{search.error}</p>}
      {!search && (
        <>
          {rows(
            stories.value.filter(({ is_trashed }) => !is_trashed),
            "There are no stories.",
          )}
          <Fold label="Trash">
            {rows(
              stories.value.filter(({ is_trashed }) => is_trashed),
              "The trash is empty.",
            )}
          </Fold>
          <Fold label="Backups">
            <Backups />
          </Fold>
        </>
      )}
    </Dialog>
  );
}
