// Every story, in a dialog: to search, open and put in order, with the trash and the backups.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { edit } from "../editor";
import { Fold } from "../fold";
import { Notices } from "../messages";
import type { Reply, SearchResult, StorySummary } from "../protocol";
import { act, send } from "../server";
import { isIdle, openId, stories } from "../state";
import { Backups } from "./backups";
import { StoryRow } from "./row";

const SEARCH_PAUSE_MS = 200;

export function Library({ onClose }: { onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  const [query, setQuery] = useState("");
  const search = useSearch(query.trim());

  /** With no id, a new story. */
  async function open(id?: number) {
    if (id === openId.value) return close();
    await edit(null);
    const reply = await (id === undefined ? act("new_story", {}) : act("open_story", { id }));
    if (reply.ok) close();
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
    <dialog ref={dialog} class="library" aria-label="Library" onClose={onClose}>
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
        <button type="button" onClick={close}>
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
    </dialog>
  );
}

/** Searches again when the library changes. An answer to an older query is dropped. */
function useSearch(query: string): Reply<"search_stories"> | null {
  const [reply, setReply] = useState<Reply<"search_stories"> | null>(null);
  useEffect(() => {
    if (!query) return setReply(null);
    let isWanted = true;
    const timer = setTimeout(async () => {
      const reply = await send("search_stories", { query });
      if (isWanted) setReply(reply);
    }, SEARCH_PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [query, stories.value]);
  return reply;
}
