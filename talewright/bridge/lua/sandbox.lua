-- The globals of a script. It gets copies of the libraries, so it cannot change the bridge's.

local BASE = {
  "_VERSION", "assert", "collectgarbage", "error", "getmetatable", "ipairs", "next", "pairs",
  "pcall", "rawequal", "rawget", "rawlen", "rawset", "select", "setmetatable", "tonumber",
  "tostring", "type", "xpcall",
}

local function copy(library, names)
  local result = {}
  if names then
    for _, name in ipairs(names) do result[name] = library[name] end
  else
    for name, value in pairs(library) do result[name] = value end
  end
  return result
end

local function joined(...)
  local words = table.pack(...)
  for i = 1, words.n do words[i] = tostring(words[i]) end
  return table.concat(words, "\t", 1, words.n)
end

---@param kobold table
---@param log fun(text: string, is_warning: boolean)
return function(kobold, log)
  local env = copy(_G, BASE)
  local modules = {
    coroutine = copy(coroutine),
    debug = copy(debug, { "traceback" }),
    math = copy(math),
    os = copy(os, { "clock", "date", "difftime", "time" }),
    string = copy(string),
    table = copy(table),
    utf8 = copy(utf8),
  }
  for name, module in pairs(modules) do env[name] = module end
  env._G, env.kobold = env, kobold
  -- So that a function added to `string` becomes a method, as it does in plain Lua.
  getmetatable("").__index = modules.string

  function modules.bridge() return kobold, nil end

  function env.require(name)
    return modules[name] or error(string.format("module '%s' not found", tostring(name)), 2)
  end

  -- Lua does not verify bytecode, so loading it would open the sandbox.
  function env.load(chunk, name, mode, ...)
    if mode ~= nil and mode ~= "t" then error("load takes text only: use mode 't'", 2) end
    if select("#", ...) == 0 then return load(chunk, name, "t", env) end
    return load(chunk, name, "t", ...)
  end

  function env.print(...) log(joined(...), false) end

  local warnings_on = true
  function env.warn(...)
    local text = joined(...)
    if text == "@on" or text == "@off" then
      warnings_on = text == "@on"
    elseif warnings_on then
      log(text, true)
    end
  end

  return env
end
