-- The `kobold` table. The tables of a hook live here; the rest is asked of the server.

local logits = require("logits")

local function set_of(names)
  local set = {}
  for _, name in ipairs(names) do set[name] = true end
  return set
end

local ON_SERVER = set_of({ "submission", "memory", "authorsnote", "authorsnotetemplate" })
local READ_ONLY = set_of({
  "API_VERSION", "logits_rows", "logits_cols", "generated_rows", "generated_cols", "num_outputs",
})
local WRITABLE_IN = { logits = "genmod", generated = "genmod", outputs = "outmod" }

---@param ask fun(name: string, ...): any
---@param read_row fun(row: integer): string
return function(ask, read_row)
  local hook, values, original_rows = nil, {}, nil

  local function open_logits()
    if hook == "genmod" and not original_rows then
      values.logits, original_rows = logits.open(read_row, values.logits_rows, values.logits_cols)
    end
  end

  local kobold = {}
  function kobold.encode(text) return (ask("encode", text)) end
  function kobold.decode(tokens) return (ask("decode", tokens)) end
  function kobold.halt_generation() ask("halt") end

  setmetatable(kobold, {
    __metatable = false,
    __index = function(_, name)
      if ON_SERVER[name] then return (ask("get", name)) end
      if name == "logits" then open_logits() end
      return values[name]
    end,
    __newindex = function(_, name, value)
      if ON_SERVER[name] then
        ask("set", name, value)
      elseif READ_ONLY[name] then
        error(string.format("kobold.%s is read-only", name), 2)
      elseif not WRITABLE_IN[name] then
        rawset(kobold, name, value)
      elseif WRITABLE_IN[name] ~= hook then
        error(string.format("kobold.%s can only be set in %s", name, WRITABLE_IN[name]), 2)
      elseif type(value) ~= "table" then
        error(string.format("kobold.%s must be a table, not %s", name, type(value)), 2)
      else
        if name == "logits" then open_logits() end
        values[name] = value
      end
    end,
  })

  local control = {}

  function control.enter(new_hook, new_values)
    hook, values, original_rows = new_hook, new_values, nil
  end

  --- What the hook may have changed.
  function control.leave()
    return {
      logits = original_rows and logits.changes(values.logits, original_rows, values.logits_cols),
      generated = hook == "genmod" and values.generated or nil,
      outputs = values.outputs,
    }
  end

  return kobold, control
end
