"""Random use of a session, held against a plain model of the story."""

import copy
import itertools
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from talewright.errors import ConflictError
from talewright.session.events import StoryChanged
from tests.support.driver import PLAIN, Driver
from tests.support.scripted import END, ScriptedModel


@dataclass(eq=False)
class Node:
    parent: "Node | None"
    author: str
    text: str
    revisions: list[str]
    children: list["Node"] = field(default_factory=list)

    def add(self, author, text):
        self.children.append(Node(self, author, text, [text]))
        return self.children[-1]

    def newest_end(self):
        return self.children[-1].newest_end() if self.children else self

    def line(self):
        return [*self.parent.line(), self] if self.parent else []

    def below(self):
        return [node for child in self.children for node in (child, *child.below())]


class Model:
    """A step of its history is `(object, attribute, before, after)`."""

    def __init__(self, opening):
        self.root = Node(None, "", "", [])
        self.head = self.root.add("writer", opening)
        self.done, self.undone = [], []

    def do(self, target, attribute, value):
        if value is not getattr(target, attribute):
            self.done.append((target, attribute, getattr(target, attribute), value))
            self.undone.clear()
            setattr(target, attribute, value)

    def move(self, head):
        self.do(self, "head", head)

    def replace_head(self, new):
        """If the last move wrote the old head, the history forgets that move and its edits."""
        old, moves = self.head, [i for i, step in enumerate(self.done) if step[0] is self]
        if moves and self.done[moves[-1]][2] is old.parent:
            self.done[moves[-1] :] = [
                one for one in self.done[moves[-1] + 1 :] if one[0] is not old
            ]
            self.head = old.parent
        self.move(new)

    def undo(self):
        self.undone.append(self.done.pop())
        target, attribute, before, _ = self.undone[-1]
        setattr(target, attribute, before)

    def redo(self):
        self.done.append(self.undone.pop())
        target, attribute, _, after = self.done[-1]
        setattr(target, attribute, after)


choices = st.integers(0, 1000)


def choose(items, choice):
    return items[choice % len(items)]


class AnyHistory(RuleBasedStateMachine):
    @initialize()
    def begin(self):
        self.folder = TemporaryDirectory()
        self.words = (f" {number}灯🦊" for number in itertools.count())
        self.open()
        self.writer.set(nopromptgen=True, **PLAIN)
        self.writer.submit("Once")
        self.model = Model("Once")
        self.ids = {}

    def open(self):
        self.writer = Driver(Path(self.folder.name), ScriptedModel())
        self.session = self.writer.session
        with self.session.state() as state:
            self.heard, self.tab = list(state), []
            self.session.listen(self.heard.append)

    def teardown(self):
        if hasattr(self, "model"):
            self.every_text_can_be_reached()
            self.session.close()
            self.folder.cleanup()

    def will_reply(self):
        self.writer.model.will_write([text := next(self.words), END])
        return text

    @rule()
    def submit(self):
        typed, reply = next(self.words), self.will_reply()
        assert self.writer.submit(typed).error is None
        self.model.move(self.model.head.add("writer", typed))
        self.model.move(self.model.head.add("model", reply))

    @rule()
    def retry(self):
        reply, head = self.will_reply(), self.model.head
        assert self.writer.retry().error is None
        if head.author == "model":
            self.model.replace_head(head.parent.add("model", reply))
        else:
            self.model.move(head.add("model", reply))

    @rule(choice=choices, regrets=st.booleans())
    def edit(self, choice, regrets):
        node, text = choose(self.model.head.line(), choice), next(self.words)
        self.session.edit(self.ids[node], text)
        node.revisions.append(text)
        self.model.do(node, "text", text)
        if regrets:
            self.step("undo")

    @rule(direction=st.sampled_from(["undo", "redo"]))
    def step(self, direction):
        if self.model.done if direction == "undo" else self.model.undone:
            getattr(self.session, direction)()
            getattr(self.model, direction)()
        else:
            with pytest.raises(ConflictError, match=f"nothing to {direction}"):
                getattr(self.session, direction)()

    def others(self):
        line = self.model.head.line()
        return [one for node in line for one in node.parent.children if one is not node]

    @precondition(others)
    @rule(choice=choices)
    def pick(self, choice):
        node, head = choose(self.others(), choice), self.model.head
        self.session.pick(self.ids[node])
        if node.parent is head.parent is not self.model.root and not node.children:
            self.model.replace_head(node)
        else:
            self.model.move(node.newest_end())

    @rule(choice=choices)
    def go_to(self, choice):
        node = choose(list(self.ids), choice)
        self.session.go_to(self.ids[node])
        if node not in self.model.head.line()[:-1]:
            self.model.move(node.newest_end())

    @rule(choice=choices, place=choices)
    def cut(self, choice, place):
        node = choose(self.model.head.line(), choice)
        offset = choose(range(node.parent is self.model.root, len(node.text) + 1), place)
        with self.session.desk.change() as work:
            work.story.passages.cut(self.ids[node], offset)
        if 0 < offset < len(node.text):
            self.model.move(node.parent.add(node.author, node.text[:offset]))
        else:
            self.model.move(node if offset else node.parent)

    @rule()
    def go_on_in_a_duplicate(self):
        self.session.library.open(self.session.library.duplicate(self.session.work.story.id))
        self.model, self.ids = copy.deepcopy(self.model), {}

    @rule()
    def reopen(self):
        self.session.close()
        self.open()

    @invariant()
    def the_story_is_the_model(self):
        passages, line = self.session.work.story.passages, self.model.head.line()
        assert passages.texts == tuple(node.text for node in line)
        for num, (passage, node) in enumerate(zip(passages.path, line, strict=True)):
            assert (passage.num, passage.author, passage.text) == (num, node.author, node.text)
            self.ids |= zip(node.parent.children, passage.alternatives, strict=True)
            assert passage.id == self.ids[node]

    @invariant()
    def a_tab_that_follows_the_events_has_it_too(self):
        while self.heard:
            if isinstance(event := self.heard.pop(0), StoryChanged):
                self.tab[event.start : event.start + event.removed] = event.passages
                self.can = event.can_undo, event.can_redo
        assert tuple(self.tab) == self.writer.path
        assert self.can == (bool(self.model.done), bool(self.model.undone))

    def every_text_can_be_reached(self):
        """From the opening, with only the commands and the ids that a tab is given."""
        pending = list(zip(self.model.root.children, self.writer.path[0].alternatives, strict=True))
        for node, passage_id in pending:
            self.session.go_to(passage_id)
            # If it was the last passage already, this follows on to what was undone after it.
            self.session.go_to(self.writer.path[-1].id)
            passage, *after = self.writer.path[len(node.line()) - 1 :]
            assert (passage.id, passage.text) == (passage_id, node.text)
            assert [one.text for one in self.session.revisions(passage_id)] == node.revisions
            pending += zip(node.children, after[0].alternatives if after else (), strict=True)
        assert len(pending) == len(self.model.root.below())


TestAnyHistory = AnyHistory.TestCase
TestAnyHistory.settings = settings(max_examples=30, stateful_step_count=40)
