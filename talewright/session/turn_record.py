"""What one turn adds to the story: its submission, its replies, and what scripts wrote."""

from collections.abc import Sequence
from typing import NamedTuple

from talewright.bridge.scene import Scene, Snapshot
from talewright.session.desk import Work
from talewright.session.script_writes import store_script_writes
from talewright.story.tree import Origin, Passage


class Reply(NamedTuple):
    candidate: int
    text: str
    origin: Origin
    data: Snapshot


class TurnRecord:
    def __init__(self, scene: Scene, seen: Sequence[Passage], *, replaces_head: bool) -> None:
        """`seen` are the passages that the scene was made from."""
        self._scene = scene
        self._seen = list(seen)
        self._replaces_head = replaces_head
        self._submission_data: Snapshot | None = None

    def add_submission(self, text: str, data: Snapshot) -> None:
        self._scene.add_submission(text)
        self._submission_data = data

    def store_submission(self, work: Work) -> bool:
        """Whether there is one. Once it is stored, this only brings its data up to date."""
        if self._submission_data is None:
            return False
        if len(self._seen) < len(self._scene.chunks):
            if not (text := self._scene.chunks[-1]):
                return False
            work.story.passages.append("writer", text)
            self._seen.append(work.story.passages.path[-1])
        self._keep(work, self._seen[-1].id, self._submission_data)
        return True

    def store_rest(self, work: Work, replies: Sequence[Reply], *, is_finished: bool) -> list[str]:
        """Returns warnings. A finished turn keeps the scripts' data even if it has no reply."""
        passages, has_submission = work.story.passages, self.store_submission(work)
        if replies:
            texts = [(reply.text, reply.origin) for reply in replies]
            ids = passages.add_replies(texts, replacing_head=self._replaces_head)
            for reply, passage_id in zip(replies, ids, strict=True):
                self._keep(work, passage_id, reply.data)
                if reply.candidate == self._scene.restart:
                    passages.pick(passage_id)
        elif is_finished:
            self._keep(work, passages.path[-1].id, self._scene.snapshot())
        joined = has_submission or bool(replies)
        return store_script_writes(work, self._scene, self._seen, joined=joined)

    def _keep(self, work: Work, passage_id: int, data: Snapshot) -> None:
        """With no script that keeps data, a passage simply shares that of the one before."""
        if data:
            work.story.passages.set_script_data(passage_id, self._scene.dump(data))
