"""Config files, modules, and the rest of the standard library that a script gets."""

import pytest

from tests.bridge.lua import attempt, script


def test_a_config_as_real_scripts_use_it(with_scripts, printed, tmp_path):
    source = """
        do
          local f <close> = kobold.get_config_file()
          print(io.type(f), kobold.is_config_file_open, f == kobold.get_config_file(true))
          f:seek("set")
          if f:read(1) == nil then f:write("12 ", 3.5, "\\nsecond\\n") end
          f:seek("set")
          print(f:read("n", "n"))
          for line in f:lines("l") do print(line) end
        end
        print(kobold.is_config_file_open, #kobold.get_config_file():read("a"))
        return {}
    """
    with_scripts(source).submit("Go")
    assert printed() == ["file\ttrue\ttrue", "12\t3.5", "", "second", "false\t14"]
    assert (tmp_path / "script1.lua.conf").read_bytes() == b"12 3.5\nsecond\n"


def test_a_config_that_is_never_closed_is_stored_with_every_byte(with_scripts, tmp_path):
    (tmp_path / "script1.lua.conf").write_text("Old and long")
    writer = with_scripts(script("f = kobold.get_config_file(true)", outmod="f:write('\\255\\0')"))
    writer.submit("Go")
    writer.submit()
    assert (tmp_path / "script1.lua.conf").read_bytes() == b"\xff\0\xff\0"


def test_a_hook_that_fails_leaves_the_config_as_it_was(with_scripts, tmp_path):
    (tmp_path / "script1.lua.conf").write_text("Precious")
    writer = with_scripts(script(inmod="kobold.get_config_file(true):write('x'):close() error()"))
    writer.submit("Go")
    assert (len(writer.notices), (tmp_path / "script1.lua.conf").read_text()) == (1, "Precious")


def test_a_config_that_the_writer_saves_in_mid_turn_is_kept(with_scripts, tmp_path):
    writer = with_scripts(script("f = kobold.get_config_file()", outmod="f:write('Script')"))
    writer.model.before_step = lambda: (tmp_path / "script1.lua.conf").write_text("Mine")
    writer.submit("Go")
    assert (tmp_path / "script1.lua.conf").read_text() == "Mine"


def test_a_config_as_windows_saves_it(with_scripts, printed, tmp_path):
    config = tmp_path / "script1.lua.conf"
    config.write_text("return 'é'\r\n", encoding="utf-8-sig")
    writer = with_scripts(script("print(load(kobold.get_config_file():read('a'))())"))
    writer.submit("Go")
    config.write_text("return 1", encoding="utf-16")
    writer.submit()
    assert printed() == ["é"]
    assert "script1.lua:1: script1.lua.conf was saved as UTF-16" in writer.notices[0]


def test_io_writes_to_the_log_or_to_a_config(with_scripts, printed, tmp_path):
    code = """
        io.write("a", 1); io.stdout:write("b\\nc"); print("d"); io.stderr:write("e")
        io.output(kobold.get_config_file()); io.write("x\\ny"); io.close()
        io.input(kobold.get_config_file()); print(io.read(), io.lines()())
    """
    refusals = "".join(attempt(f"io.{name}('secret')") for name in ("input", "output", "lines"))
    with_scripts(script(code + refusals)).submit("Go")
    refusal = "a script can open no file but its config: use kobold.get_config_file()"
    assert printed() == ["a1b", "cd", "x\ty", refusal, refusal, refusal, "e"]


def test_print_and_warn(with_scripts, printed):
    code = """
        print(nil, 1, "\\27[31mred\\27[0m\\7", "\\255"); print()
        warn(nil); warn("@off"); warn("hidden"); warn("@on"); warn("a", 2)
        os.exit(); math.randomseed(1)
    """
    with_scripts(script(code)).submit("Go")
    assert printed()[:4] == ["nil\t1\tred\t\ufffd", "", "nil", "a\t2"]
    assert printed()[4].startswith("math.randomseed has no effect")


def test_the_libraries_errors_read_as_they_do_in_plain_lua(with_scripts, printed):
    code = """print(pcall(string.gsub, "~", "~[", ""))
        print(pcall(function() local _ = string.rep() end))
        print(pcall(function() local _ = setmetatable(1, {}) end))
        print(select(2, pcall(string.gsub, "a", "a", function() error({ code = 7 }) end)).code)
    """
    with_scripts(script(code)).submit("Go")
    assert printed() == [
        "false\tmalformed pattern (missing ']')",
        "false\tscript1.lua:2: bad argument #1 to 'string.rep' (string expected, got no value)",
        "false\tscript1.lua:3: bad argument #1 to 'setmetatable' (table expected, got number)",
        "7",
    ]


def test_modules_load_from_lualibs_and_then_from_the_bundled_set(with_scripts, printed, tmp_path):
    lualibs = tmp_path / "data" / "lualibs"
    (lualibs / "pack").mkdir(parents=True)
    (lualibs / "json.lua").write_text("#!/usr/bin/lua\nreturn 'mine'", encoding="utf-8-sig")
    (lualibs / "pack" / "init.lua").write_text("runs = (runs or 0) + 1; return { name = ... }")
    (lualibs / "pack" / "part.lua").write_text("shared = kobold.API_VERSION")
    code = """
        print(require("json"), require("inspect")({ 1 }), require("pack") == require("pack"))
        print(require("pack").name, runs, require("pack.part"), shared, require("io") == io)
    """
    with_scripts(script(code), script("print(runs, require('pack').name, runs)")).submit("Go")
    assert printed() == ["mine\t{ 1 }\ttrue", "pack\t1\ttrue\t1.2\ttrue", "nil\tpack\t1"]


@pytest.mark.parametrize("name", ["../../script1", "..", ".hidden", "/etc/x", "a\\\\b", "a..b", ""])
def test_a_module_name_cannot_leave_its_folder(with_scripts, name):
    writer = with_scripts(script(f"require('{name}')"))
    writer.submit("Go")
    assert "a name has letters, digits" in writer.notices[0]


def test_a_missing_module_says_where_it_belongs_and_is_found_once_there(with_scripts, tmp_path):
    source = script("assert(not pcall(require, 'bit'))\nm = require('pl.text')", outmod="m.f()")
    writer = with_scripts(source)
    writer.submit("Go")
    assert writer.notices[0].startswith(
        "script1.lua:2: module 'pl.text' not found. If it is pure Lua, put pl/text.lua in lualibs/"
    )
    module = tmp_path / "data" / "lualibs" / "pl" / "text.lua"
    module.parent.mkdir()
    module.write_text("\nreturn { f = function() error('no') end }")
    writer.submit()
    assert writer.notices[1].startswith("script1.lua:3: pl/text.lua:2: no.")
