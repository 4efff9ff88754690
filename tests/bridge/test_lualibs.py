"""The bundled Lua modules, run with none of the libraries that the sandbox withholds."""

import json
import random
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lupa.lua54 import LuaError, LuaRuntime

from tests.support.processes import ROOT

LUALIBS = ROOT / "talewright" / "bridge" / "lualibs"
LOAD_MODULE = """
    local name, source = ...
    local withheld = { io = true, os = true, debug = true, package = true, require = true }
    local env = setmetatable({}, {
      __index = function(_, key) return not withheld[key] and _G[key] or nil end,
      __newindex = function(_, key) error("it sets the global " .. key) end,
    })
    _G[name] = assert(load(source, "=" .. name, "t", env))()
"""


@pytest.fixture(scope="module")
def lua():
    """Runs a chunk, which sees each module as a global and its arguments as `...`."""
    runtime = LuaRuntime()
    for name in ("inspect", "json", "mt19937ar"):
        runtime.execute(LOAD_MODULE, name, (LUALIBS / f"{name}.lua").read_bytes())
    return runtime.execute


class TestInspect:
    @pytest.mark.parametrize(
        ("value", "shown"),
        [
            ("nil", "nil"),
            ("1.0", "1.0"),
            ("'龍'", '"龍"'),
            ("'say \"hi\"'", "'say \"hi\"'"),
            ('[[it\'s "x"]]', r'''"it's \"x\""'''),
            (r"'\n\\\1\0012\127'", r'"\n\\\1\0012\127"'),
            ("{}", "{}"),
            ("{ 1, false, { 'a' } }", '{ 1, false, { "a" } }'),
            ("{ b = { c = 2 }, a = 1 }", "{\n  a = 1,\n  b = {\n    c = 2\n  }\n}"),
            ("{ 1, 2, [4] = 4, a = 1 }", "{ 1, 2,\n  [4] = 4,\n  a = 1\n}"),
            ("{ print, type, print }", "{ <function 1>, <function 2>, <function 1> }"),
            ("{ print, coroutine.create(print) }", "{ <function 1>, <thread 1> }"),
            ("setmetatable({ 1 }, { a = 2 })", "{ 1,\n  <metatable> = {\n    a = 2\n  }\n}"),
        ],
    )
    def test_values(self, lua, value, shown):
        assert lua(f"return inspect({value})") == shown

    @given(st.text())
    def test_a_string_reads_back_as_lua(self, lua, text):
        assert lua("return load('return ' .. inspect.inspect(...))()", text) == text

    def test_keys_are_sorted_by_type_and_then_by_value(self, lua):
        keys = ["[-1]", "[1.5]", "[false]", "[true]", '["a b"]', "b", '["end"]', "[{}]"]
        fields = [f"{key} = 0" for key in keys]
        table = "{ " + ", ".join(reversed(fields)) + " }"
        shown = lua(f"return inspect({table}, {{ newline = ' ', indent = '' }})")
        assert shown == "{ " + ", ".join(fields) + " }"

    def test_a_repeated_table_is_shown_once(self, lua):
        shown = lua("local a, b = {}, { 7 }; a[1], a[2], a[3] = b, b, a; return inspect(a)")
        assert shown == "<1>{ <2>{ 7 }, <table 2>, <table 1> }"

    @pytest.mark.parametrize(
        ("depth", "shown"), [(0, "{...}"), (1, "{ 1, {...} }"), (2, "{ 1, { 2, {...} } }")]
    )
    def test_depth(self, lua, depth, shown):
        assert lua("return inspect({ 1, { 2, { 3 } } }, { depth = ... })", depth) == shown

    def test_process_renames_replaces_and_removes_without_touching_the_original(self, lua):
        shown, secret = lua("""
            local value = setmetatable({ a = { b = 1 }, secret = 2 }, {})
            value.a.up = value
            local function process(item, path)
              if path[#path] == inspect.METATABLE or item == "secret" then return nil end
              if path[#path] == inspect.KEY then return item:upper() end
              return item == 1 and table.concat(path, ".") or item
            end
            return inspect(value, { process = process, newline = " ", indent = "" }), value.secret
        """)
        assert (shown, secret) == ('<1>{ A = { B = "A.B", UP = <table 1> } }', 2)

    def test_a_proxy_is_shown_through_pairs(self, lua):
        shown = lua("""
            local function fresh_contents() return pairs({ { 1 }, uid = 7 }) end
            return inspect(setmetatable({}, { __pairs = fresh_contents, __metatable = false }))
        """)
        assert shown == "{ { 1 },\n  uid = 7\n}"

    def test_the_metamethods_of_an_ordinary_table_are_not_run(self, lua):
        shown = lua("""
            local traps = { __index = error, __len = error, __pairs = error, __tostring = error }
            return inspect(setmetatable({ 1 }, traps), { depth = 1 })
        """)
        assert shown == "{ 1,\n  <metatable> = {...}\n}"


# Null and the empty object are left out, since Lua has no value for either.
DOCUMENTS = st.recursive(
    st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner, min_size=1),
    max_leaves=12,
)


class TestJson:
    @given(DOCUMENTS, st.booleans(), st.sampled_from([None, 2, "\t"]))
    def test_what_python_writes_comes_back_the_same(self, lua, document, ensure_ascii, indent):
        text = json.dumps(document, ensure_ascii=ensure_ascii, indent=indent)
        again = json.loads(lua("return json.encode(json.decode(...))", text))
        # As text, which tells 1 from 1.0 and from true, and shows the order of the keys.
        assert json.dumps(again) == json.dumps(document, sort_keys=True)

    @pytest.mark.parametrize(
        ("value", "text"),
        [
            ("nil", "null"),
            ("{}", "[]"),
            ("{ 1, 1.0, 0.1, 1e100, 0.1 + 0.2 }", "[1,1.0,0.1,1e+100,0.30000000000000004]"),
            ("{ b = false, a = {} }", '{"a":[],"b":false}'),
            (r"'龍/\n\0'", r'"龍/\n\u0000"'),
            ("(function(t) return { t, t } end)({ 1 })", "[[1],[1]]"),
        ],
    )
    def test_encode(self, lua, value, text):
        assert lua(f"return json.encode({value})") == text

    @pytest.mark.parametrize(
        ("value", "problem"),
        [
            ("{ 1, nil, 3 }", "sparse"),
            ("{ [2] = 1 }", "sparse"),
            ("{ 1, a = 2 }", "mixed keys"),
            ("{ [0] = 1 }", "the key 0"),
            ("{ [true] = 1 }", "the key true"),
            ("(function(t) t[1] = { t } return t end)({})", "circular"),
            ("0 / 0", "NaN"),
            ("-math.huge", "infinite"),
            ("{ print }", "a function"),
        ],
    )
    def test_what_json_cannot_hold_is_refused(self, lua, value, problem):
        with pytest.raises(LuaError, match=problem):
            lua(f"json.encode({value})")

    @pytest.mark.parametrize(
        ("text", "shown"),
        [
            ("null", "nil"),
            ('{"a": null}', "{}"),
            ("[1, null, 3]", "{ 1,\n  [3] = 3\n}"),
            ("\ufeff [1E2, -3,]\r\n", "{ 100.0, -3 }"),
            ("18446744073709551616", "1.844674407371e+19"),
            (r'"\/\u00e9\uD83E\udd8a"', '"/é🦊"'),
            (r'"\ud83e\u0041\udd8a"', '"\ufffdA\ufffd"'),
        ],
    )
    def test_decode(self, lua, text, shown):
        assert lua("return inspect(json.decode(...))", text) == shown

    @pytest.mark.parametrize(
        ("text", "problem"),
        [
            ("", "expected a value at line 1 col 1"),
            ("[1,\r\n  nul]", "expected a value at line 2 col 3"),
            ("[,]", "expected a value at line 1 col 2"),
            ('["龍" 2]', "expected ',' or ']' at line 1 col 6"),
            ('{"a": 1', "expected ',' or '}' at line 1 col 8"),
            ("{a: 1}", "expected a key in double quotes at line 1 col 2"),
            ('{"a" 1}', "expected ':' at line 1 col 6"),
            ('\n\n"abc', "unclosed string at line 3 col 1"),
            ('"a\nb"', "control character in a string at line 1 col 3"),
            (r'"\u12"', "invalid escape at line 1 col 2"),
            ("-Infinity", "invalid number at line 1 col 1"),
            ("1 2", "expected the end of the text at line 1 col 3"),
            (None, "takes a string, not nil"),
        ],
    )
    def test_a_fault_is_named_with_its_place(self, lua, text, problem):
        with pytest.raises(LuaError, match=problem):
            lua("json.decode(...)", text)

    def test_both_directions_nest_500_deep_and_no_more(self, lua):
        text = "[" * 500 + "]" * 500
        assert lua("return json.encode(json.decode(...))", text) == text
        with pytest.raises(LuaError, match="more than 500 deep at line 1 col 501"):
            lua("json.decode(...)", f"[{text}]")
        with pytest.raises(LuaError, match="more than 500 deep"):
            lua("json.encode({ json.decode(...) })", text)

    def test_a_long_text_takes_linear_time(self, lua):
        text = json.dumps(["\n" * 300_000, *range(50_000)], separators=(",", ":"))
        started = time.process_time()
        assert lua("return json.encode(json.decode(...))", text) == text
        assert time.process_time() - started < 5


class TestTwister:
    # Enough for the state to be renewed twice.
    COUNT = 1300

    def draw(self, lua, setup, call):
        return list(
            lua(f"""
                {setup}
                local drawn = {{}}
                for i = 1, {self.COUNT} do drawn[i] = {call} end
                return drawn
            """).values()
        )

    @pytest.mark.parametrize(
        ("setup", "seed"),
        [
            ("g = mt19937ar.new()", 5489),
            ("g = mt19937ar.new(0)", 0),
            ("g = mt19937ar.new(-1)", 2**32 - 1),
            ("g = mt19937ar.new(); g:init_genrand(7.9)", 7),
            ("g = mt19937ar.new(); g:randomseed((1 << 32) + 7)", 7),
            ("g = mt19937ar; g:init_genrand(7)", 7),
        ],
    )
    def test_a_seed_gives_numpys_words(self, lua, setup, seed):
        words = np.random.RandomState(seed).randint(2**32, size=self.COUNT, dtype=np.uint32)
        assert self.draw(lua, setup, "g:genrand_int32()") == words.tolist()

    @pytest.mark.parametrize(
        ("arguments", "key"),
        [
            ("{ 1, 2, 3 }", [1, 2, 3]),
            ("{ [0] = 1, 2, 3 }", [1, 2, 3]),
            ("{ 1, 2, 3 }, 2", [1, 2]),
            ("{ ('x'):rep(700):byte(1, -1) }", [ord("x")] * 700),
        ],
    )
    def test_a_key_gives_pythons_floats(self, lua, arguments, key):
        python = random.Random(sum(word << 32 * place for place, word in enumerate(key)))
        setup = f"g = mt19937ar.new(); g:init_by_array({arguments})"
        assert self.draw(lua, setup, "g:genrand_res53()") == [
            python.random() for _ in range(self.COUNT)
        ]

    @pytest.mark.parametrize(
        ("method", "of_word"),
        [
            ("genrand_int31", lambda word: word // 2),
            ("genrand_real1", lambda word: word * (1 / (2**32 - 1))),
            ("genrand_real2", lambda word: word / 2**32),
            ("genrand_real3", lambda word: (word + 0.5) / 2**32),
        ],
    )
    def test_the_other_forms_each_scale_one_word(self, lua, method, of_word):
        words = self.draw(lua, "g = mt19937ar.new()", "g:genrand_int32()")
        assert self.draw(lua, "g = mt19937ar.new()", f"g:{method}()") == list(map(of_word, words))

    @pytest.mark.parametrize(
        ("arguments", "low", "high"),
        [
            ("6", 1, 6),
            ("-3, 3", -3, 3),
            ("5, 5", 5, 5),
            ("0, 1 << 40", 0, 2**40),
            ("math.mininteger, math.maxinteger", -(2**63), 2**63 - 1),
        ],
    )
    def test_random_gives_numpys_integers(self, lua, arguments, low, high):
        expected = np.random.RandomState(3).randint(low, high + 1, self.COUNT, np.int64)
        drawn = self.draw(lua, "mt19937ar.randomseed(3)", f"mt19937ar.random({arguments})")
        assert drawn == expected.tolist()

    def test_a_saved_state_replays_however_often_it_is_used(self, lua):
        lua("g = mt19937ar.new(1); g:random(); saved = g:getState()")
        expected = self.draw(lua, "", "g:random()")
        assert expected == np.random.RandomState(1).random(self.COUNT + 1)[1:].tolist()
        for generator in ("g", "mt19937ar.new()"):
            assert self.draw(lua, f"h = {generator}; h:setState(saved)", "h:random()") == expected

    @pytest.mark.parametrize(
        ("call", "problem"),
        [
            ("random(3, 2)", "from 3 to 2 is empty"),
            ("new('x')", "the seed must be a number"),
            ("init_genrand(0 / 0)", "the seed must be a number"),
            ("init_by_array({})", "at least one number"),
        ],
    )
    def test_bad_arguments(self, lua, call, problem):
        with pytest.raises(LuaError, match=problem):
            lua(f"mt19937ar.{call}")
