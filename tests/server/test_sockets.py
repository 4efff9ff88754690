import pytest

from tests.support.scripted import END


@pytest.mark.parametrize("transport", ["websocket", "polling"])
def test_a_turn_as_a_client_sees_it(url, connect, writer, transport):
    client = connect(url, transports=transport)
    writer.model.will_write([" 🦊", " ran.", END])
    assert client.call("submit", {"text": "A"}) == {"ok": True, "generation": 1}
    assert client.wait_for("done") == {
        "generation": 1,
        "sequences": [
            {
                "text": " 🦊 ran.",
                "finish_reason": "end_token",
                "stop_sequence": None,
                "generated_tokens": 3,
            }
        ],
        "prompt_tokens": 1,
        "evaluated_tokens": 1,
        "lore": [],
        "warnings": [],
        "error": None,
    }
    assert [payload for name, payload in client.events if name == "token"] == [
        {"generation": 1, "sequence": 0, "offset": 0, "text": " 🦊"},
        {"generation": 1, "sequence": 0, "offset": 2, "text": " ran."},
    ]
    assert client.call("undo") == {"ok": True}
    assert writer.texts == ["A"]


def test_a_listener_that_applies_each_change_has_the_story(url, connect, writer):
    actor, listener = connect(url), connect(url)
    for command in ("submit", "submit", "retry"):
        assert actor.call(command, {"text": "Go"})["ok"]
        actor.wait_for("done")
    first_try = writer.path[-1].alternatives[0]
    for command, payload in [
        ("edit", {"id": writer.path[1].id, "text": "Changed"}),
        ("pick", {"id": first_try}),
        *[("undo", None)] * 2,
        *[("redo", None)] * 2,
        ("draft", {"text": "over"}),
    ]:
        assert actor.call(command, payload) == {"ok": True}
    listener.wait_for("draft")

    passages = []
    for change in (payload for name, payload in listener.events if name == "story"):
        passages[change["start"] : change["start"] + change["removed"]] = change["passages"]
    assert passages == connect(url).state["story"]["passages"]
    assert [passage["text"] for passage in passages] == ["Go", "Changed", " Go", "~" * 8]


def test_lore_settings_scripts_and_stories_reach_every_client(url, connect):
    actor, listener = connect(url), connect(url)
    uid = actor.call("add_entry", {"keys": ["mill", " "]})["uid"]
    assert listener.wait_for("lore")["entries"][0]["keys"] == ["mill"]
    actor.call("change_entry", {"uid": uid, "values": {"content": "Old."}})
    assert listener.wait_for("lore")["entries"][0]["content"] == "Old."
    actor.call("delete_entry", {"uid": uid})
    assert listener.wait_for("lore") == {"entries": [], "removed": [uid], "folders": []}
    actor.call("change_settings", {"values": {"memory": "Winter."}})
    assert listener.wait_for("settings") == {"values": {"memory": "Winter."}}
    actor.call("switch_script", {"id": "plot_twist.lua", "enabled": True})
    scripts = listener.wait_for("scripts")["scripts"]
    assert [script["title"] for script in scripts if script["enabled"]] == ["Plot twist"]
    new_id = actor.call("new_story")["id"]
    assert listener.wait_for("story")["id"] == new_id
    actor.call("open_story", {"id": actor.state["story"]["id"]})
    assert listener.wait_for("settings", lambda change: change["values"].get("memory"))


@pytest.mark.parametrize(
    ("command", "payload", "cause"),
    [
        ("submit", {"text": 3}, "text: Input should be a valid string"),
        ("submit", "Go", "Should be an object"),
        ("sumbit", {"text": "Go"}, "no command named 'sumbit'"),
        ("draft", {"text": "Go", "story": 99}, "Another story"),
        ("change_settings", {"values": {"memory": "M"}, "story": 99}, "Another story"),
        ("submit", {"text": "\ud800"}, "text:"),
        ("retry", None, "The story is empty"),
        ("undo", None, "nothing to undo"),
        ("pick", {"id": 2**70}, "id:"),
        ("open_story", {"id": 99}, "no story 99"),
        ("change_settings", {"values": {"n": 9}}, "n: Input should be less than or equal to 5"),
        ("change_entry", {"uid": 9, "values": {}}, "no world info entry 9"),
        ("switch_script", {"id": "../x.lua", "enabled": True}, "no script"),
    ],
)
def test_a_refusal_names_its_cause(url, connect, command, payload, cause):
    reply = connect(url).call(command, payload)
    assert reply["ok"] is False
    assert cause in reply["error"]
