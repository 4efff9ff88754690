// The other texts that a passage has had, newest first.

import { useEffect, useState } from "preact/hooks";
import type { Passage, Reply } from "../protocol";
import { send } from "../server";
import { showTime } from "../time";

export function Revisions(props: { passage: Passage; restore: (text: string) => void }) {
  const { id, revision } = props.passage;
  const [reply, setReply] = useState<Reply<"read_revisions"> | null>(null);
  useEffect(() => {
    send("read_revisions", { id }).then(setReply);
  }, [id, revision]);
  if (!reply) return null;
  if (!reply.ok) return <p class="problem">{reply.error}</p>;
  const others = reply.revisions.filter((other) => other.revision !== revision).reverse();
  return (
    <ul class="rows" aria-label="Revisions">
      {others.length === 0 && <li class="help">This passage has had no other text.</li>}
      {others.map(({ revision, text, created_at }) => (
        <li key={revision}>
          <div class="buttons">
            <span class="help spacer">{showTime(created_at)}</span>
            <button type="button" class="quiet" onClick={() => props.restore(text)}>
              Restore
            </button>
          </div>
          <blockquote>{text}</blockquote>
        </li>
      ))}
    </ul>
  );
}
