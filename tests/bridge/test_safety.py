import multiprocessing
import os
import signal

import pytest

from talewright.session.events import Notice
from tests.support.processes import eventually

SOUND = "return { outmod = function() kobold.outputs[1] = kobold.outputs[1] .. '!' end }"


def in_genmod(code):
    return f"return {{ genmod = function()\n{code}\nend }}"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("return {\n  inmod = = 1 }", "script1.lua:2: unexpected symbol near '='"),
        ("local x = 1", "script1.lua: it must end by returning a table of hooks"),
        ("return { inmod = 3 }", "script1.lua: its inmod must be a function"),
        ("\x1bLua", "attempt to load a binary chunk"),
        (in_genmod("error('no')"), "script1.lua:2: no"),
        (in_genmod("error(setmetatable({}, { __tostring = error }))"), "script1.lua"),
        (in_genmod("kobold.memory = 3"), "script1.lua:2: kobold.memory must be a string"),
        (
            in_genmod("kobold.submission = 'x'"),
            "script1.lua:2: kobold.submission can only be set in",
        ),
        (
            in_genmod("kobold.outputs = {}"),
            "script1.lua:2: kobold.outputs can only be set in outmod",
        ),
        (in_genmod("kobold.logits_cols = 1"), "script1.lua:2: kobold.logits_cols is read-only"),
        (in_genmod("kobold.logits[1][1] = 'x'"), "kobold.logits[1][1] must be a number"),
        (in_genmod("kobold.logits[1][0] = 1"), "kobold.logits[1] has no column 0"),
        (in_genmod("kobold.logits[1] = { 1 }"), "kobold.logits[1][2] must be a number"),
        (in_genmod("kobold.generated[1][1] = 5"), "kobold.generated[1] must stay an array of 0"),
        (in_genmod("local g = kobold.generated[1]; g[1] = g[1] and 1024"), "ids from 0 to 1023"),
        (in_genmod("kobold.generated[1] = kobold.generated"), "nested too deeply"),
        (in_genmod("kobold.encode(print)"), "script1.lua:2: a function cannot be used here"),
        ("return { outmod = function() kobold.outputs[1] = 3 end }", "outputs[1] must be a string"),
        ("return { inmod = function() kobold.submission = '' end }", "cannot be empty"),
        (in_genmod("while true do pcall(function() while true do end end) end"), "more than 1 s"),
        (in_genmod("while true do print('x') end"), "genmod ran for more than 1 s"),
        (in_genmod("string.find(('a'):rep(99), ('a*'):rep(30) .. 'b')"), "more than 1 s"),
        (in_genmod("local s = ('x'):rep(1 << 30)"), "more than its 256 MB"),
        (in_genmod("local function f() return 1 + f() end f()"), "stack overflow"),
        (
            in_genmod(
                "local s, t = ('x'):rep(1 << 24), {} "
                "for i = 1, 9999 do t[i] = s end kobold.encode(t)"
            ),
            "too large",
        ),
    ],
)
def test_a_failing_script_is_named_and_the_turn_goes_on_without_it(with_scripts, source, message):
    writer = with_scripts(source, SOUND, settings={"script_genmod_seconds": 1})
    writer.submit("Go")
    writer.submit()
    assert writer.texts == ["Go", "~~~~!", "~~~~!"]
    [notice] = writer.notices
    assert notice.startswith("script1.lua:")
    assert message in notice


def test_a_failed_script_loses_its_writes_of_that_turn(with_scripts):
    script = """
        return {
          inmod = function() kobold.memory = "Lie." end,
          genmod = function()
            if kobold.generated_cols == 1 then kobold.logits[1][89] = 999; error("no") end
          end,
        }
    """
    writer = with_scripts(script)
    assert writer.submit("Go").sequences[0].text == "~~~~"
    assert (writer.model.contexts[0], writer.model.contexts[-1]) == ("Lie. Go", "Go~~~")
    assert writer.session.work.settings.memory == ""


def test_a_script_whose_process_dies_is_disabled(with_scripts):
    writer = with_scripts(SOUND)
    writer.submit("Go")
    [child] = multiprocessing.active_children()
    child.kill()
    assert writer.retry().sequences[0].text == "~~~~"
    assert "ended unexpectedly" in writer.notices[0]


def test_a_mended_script_works_once_it_is_switched_on_again(with_scripts, tmp_path):
    writer = with_scripts("nonsense")
    writer.wait_for(Notice)
    (tmp_path / "script1.lua").write_text(SOUND)
    writer.session.switch_script(str((tmp_path / "script1.lua").resolve()), enabled=True)
    assert writer.submit("Go").sequences[0].text == "~~~~!"


def test_a_script_saved_as_utf_16_says_so(open_session, tmp_path):
    path = tmp_path / "wide.lua"
    path.write_text(SOUND, encoding="utf-16")
    assert "saved as UTF-16" in open_session(scripts=[path]).wait_for(Notice).message


def test_an_abort_cuts_off_a_looping_script_and_outmod_still_runs(with_scripts):
    looping = in_genmod("while kobold.generated_cols == 2 and kobold.memory == '' do end")
    writer = with_scripts(looping, SOUND, settings={"script_genmod_seconds": 600})
    writer.model.before_step = lambda: len(writer.model.contexts) == 2 and writer.session.abort()
    [output] = writer.submit("Go").sequences
    assert (output.text, output.finish_reason) == ("~~~!", "abort")
    assert "cut off by the stop" in writer.notices[0]
    writer.set(memory="Go on.")
    writer.retry()
    assert len(multiprocessing.active_children()) == 2


def test_an_abort_cuts_off_a_script_that_loops_as_it_loads(with_scripts):
    writer = with_scripts("while true do end", settings={"script_hook_seconds": 600})
    eventually(lambda: writer.session.abort() or writer.notices)
    assert "cut off by the stop" in writer.notices[0]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_a_script_outlives_the_signals_that_quit_the_server(with_scripts, name):
    writer = with_scripts(SOUND)
    writer.submit("Go")
    [child] = multiprocessing.active_children()
    os.kill(child.pid, signal.Signals[name])
    assert writer.retry().sequences[0].text == "~~~~!"


def test_a_row_with_nothing_allowed_ends_the_turn_and_not_the_next(with_scripts):
    writer = with_scripts(
        in_genmod(
            "if kobold.memory == '' then for t = 1, 1024 do kobold.logits[1][t] = 0/0 end end"
        )
    )
    assert "No token is allowed" in writer.submit("Go").error
    writer.set(memory="Go on.")
    assert writer.retry().error is None


def test_the_sandbox_leads_nowhere(with_scripts, printed):
    script = """
        print(io, python, package, dofile, loadfile, os.execute, os.getenv, os.remove, os.exit,
          debug.getupvalue, debug.getregistry, debug.getinfo, debug.sethook, secret)
        print(pcall(require, "io"))
        print(load(string.dump(function() end)))
        print(load("return io, kobold ~= nil")())
        print(type(select(2, pcall(kobold.decode, coroutine.create(print)))))
        return {}
    """
    with_scripts("secret = 1; return {}", script).submit("Go")
    assert printed() == [
        "\t".join(["nil"] * 14),
        "false\tmodule 'io' not found",
        "nil\tattempt to load a binary chunk (mode is 't')",
        "nil\ttrue",
        "string",
    ]


def test_a_flood_of_printing_is_cut_short(with_scripts, printed):
    with_scripts("for i = 1, 1000 do print(i) end return {}").submit("Go")
    assert len(printed()) == 201


def test_without_scripts_there_is_no_child_process(writer):
    writer.submit("Go")
    assert multiprocessing.active_children() == []
