import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
import requests

from talewright.errors import OutOfMemoryError
from talewright.modeling.model import ModelSource
from talewright.story.lore import Entry
from tests.support.scripted import END, ScriptedModel, seed_in_order


@pytest.fixture
def api(url):
    def call(method, path, body=None, **options):
        reply = requests.request(method, f"{url}/api/v1{path}", json=body, **options)
        return reply.status_code, reply.json()

    return call


@pytest.fixture
def generate(api):
    def call(prompt="Go", **fields):
        status, reply = api("POST", "/generate", {"prompt": prompt, **fields})
        assert status == 200, reply
        return reply["results"]

    return call


def test_the_model_is_read_only_until_it_is_ready(open_session, serve):
    go_on = threading.Event()
    writer = open_session(ModelSource("slow", lambda _: go_on.wait() and ScriptedModel()))
    url = serve(writer)
    before = requests.get(f"{url}/api/v1/model").json()
    refusal = requests.post(f"{url}/api/v1/generate", json={"prompt": "Go"})
    go_on.set()
    writer.submit("Go")
    assert (before, refusal.status_code) == ({"result": "ReadOnly"}, 503)
    assert requests.get(f"{url}/api/latest/model/").json() == {"result": "scripted"}


def test_the_story_routes(api, writer):
    assert api("GET", "/story") == (200, {"results": []})
    assert api("GET", "/story/end")[0] == 510
    writer.model.will_write(["a", END])
    writer.submit("Go")
    writer.session.edit(writer.path[1].id, "")
    writer.submit()
    chunks = [{"num": 0, "text": "Go"}, {"num": 2, "text": "a"}]
    assert api("GET", "/story/") == (200, {"results": chunks})
    assert api("GET", "/story/nums") == (200, {"results": [0, 2]})
    assert api("GET", "/story/0") == (200, {"result": chunks[0]})
    assert api("GET", "/story/end") == (200, {"result": chunks[1]})
    assert api("GET", "/story/1")[1]["detail"]["type"] == "key_error"


@pytest.mark.parametrize(
    ("name", "default", "good", "bad"),
    [
        ("memory", "", "Winter 海", 3),
        ("authors_note", "", "Grim", "\ud800"),
        ("authors_note_template", "[Author's note: <|>]", "(<|>)", None),
        ("temperature", 0.5, 1, -1),
        ("top_k", 0, 40, "40"),
        ("n", 1, 5, True),
        ("sampler_seed", -1, 2**64 - 1, 2**64),
        ("sampler_order", [6, 0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 5, 6], [1, 1]),
        ("max_context_length", 2048, 8192, 0),
        ("world_info_depth", 3, 5, 1.5),
        ("singleline", False, True, "yes"),
        ("substitutions", [], [{"find": "a", "replace": "b"}], [{"find": ""}]),
        ("soft_prompt", "", "", "gothic.zip"),
    ],
)
def test_config(api, name, default, good, bad):
    path = f"/config/{name}"
    assert api("GET", path) == (200, {"value": default})
    assert api("PUT", path, {"value": good}) == (200, {})
    status, refusal = api("PUT", path, {"value": bad})
    assert status in (400, 422)
    assert "detail" in refusal
    assert api("GET", path) == (200, {"value": good})


def test_generate_with_stops_and_candidates(generate, writer):
    writer.model.will_write("a|b#|c", ["d", END], "e")
    results = generate(n=3, max_length=3, stop_sequence=["#"], sampler_seed=seed_in_order(3))
    fields = ("text", "finish_reason", "stopped_by", "stop_sequence", "completion_tokens")
    assert [tuple(result[name] for name in fields) for result in results] == [
        ("ab", "stop", "stop_sequence", "#", 2),
        ("d", "stop", "end_token", None, 2),
        ("e~~", "length", "length", None, 3),
    ]
    assert (writer.texts, writer.session.work.settings.n) == ([], 1)


def test_a_request_takes_nothing_of_the_story_unless_it_asks(generate, writer):
    uid = writer.session.add_entry(Entry(keys=["owl"], content="L"))
    writer.set(nopromptgen=True, memory="M", authors_note="N", authors_note_template="<|>")
    writer.submit("Story.")
    writer.set(mode="chat", stop_sequence=["~"], max_length=1)

    def context(**flags):
        assert generate("  an owl ", **flags)[0]["text"] == "~"
        return writer.model.contexts[-1]

    assert context(quiet=True, mode="adventure") == "  an owl "
    assert context(use_memory=True) == "M   an owl "
    assert context(use_world_info=True) == "L   an owl "
    assert context(use_authors_note=True) == "  an owl "
    assert context(use_story=True, use_authors_note=True) == " NStory.  an owl "
    assert uid in writer.session.work.story.lore.entries


def test_formatting_is_off_unless_the_request_asks(generate, writer):
    writer.set(frmttriminc=True, max_length=4)
    writer.model.will_write("A.|  b|\n|c")
    assert generate()[0]["text"] == "A.  b\nc"
    assert generate(disable_output_formatting=False)[0]["text"] == "A."
    assert generate(singleline=True)[0]["text"] == "A.  b"


def test_a_long_prompt_keeps_its_end_to_the_token(generate, writer):
    generate("One. Two. Three.", max_context_length=10, max_length=1)
    assert writer.model.contexts[-1] == "o. Three."


def test_a_start_marker_in_the_prompt_is_not_doubled(open_session, serve):
    writer = open_session(ScriptedModel(wants_start=True))
    writer.set(memory="M")
    body = {"prompt": "<s>Fog", "use_memory": True, "max_length": 1}
    requests.post(f"{serve(writer)}/api/v1/generate", json=body)
    assert writer.model.contexts == ["<s>M Fog"]


def test_a_request_leaves_the_storys_cache_alone(generate, writer):
    writer.submit("The mill turns.")
    generate("Something else entirely.")
    assert writer.retry().evaluated_tokens == 1


def test_refusals_have_koboldais_shape(api, url):
    def kind(reply):
        return reply[0], reply[1]["detail"]["type"]

    overflow = api(
        "POST", "/generate", {"prompt": "", "max_length": 128, "max_context_length": 128}
    )
    assert kind(overflow) == (400, "token_overflow")
    assert "128" in overflow[1]["detail"]["msg"]
    assert kind(api("POST", "/generate", data="{")) == (400, "generic.error_400")
    assert kind(api("POST", "/generate", data="[" * 100_000)) == (400, "generic.error_400")
    assert kind(api("GET", "/config/nonsense")) == (404, "generic.error_404")
    assert "POST" in requests.get(f"{url}/api/v1/generate").headers["Allow"]
    for body, field in [({}, "prompt"), ({"prompt": "", "top_p": 2}, "top_p"), ([], "body")]:
        status, reply = api("POST", "/generate", body)
        assert (status, list(reply["detail"])) == (422, [field])


def test_out_of_memory_is_507_and_the_server_goes_on(api, generate, writer):
    def fail():
        raise OutOfMemoryError("Out of memory.")

    writer.model.before_step = fail
    assert api("POST", "/generate", {"prompt": "Go"})[0] == 507
    writer.model.before_step = lambda: None
    assert generate()[0]["text"] == "~" * 8


def test_requests_queue_until_the_queue_is_full(api, writer, monkeypatch):
    monkeypatch.setattr("talewright.session.engine.MAX_WAITING_JOBS", 2)
    go_on = threading.Event()
    writer.model.before_step = go_on.wait
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(api, "POST", "/generate", {"prompt": "Go"}) for _ in range(4)]
        next(as_completed(calls))
        go_on.set()
    assert sorted(call.result()[0] for call in calls) == [200, 200, 200, 503]
