-- The commands of the worker: load the script, and call one of its hooks.
-- Each returns true and a table, or false and a message.

local new_kobold, new_sandbox = require("kobold"), require("sandbox")

local HOOKS = { "inmod", "genmod", "outmod" }

--- "file:line: " of the innermost call in the script's own file, or "".
local function place_in(source)
  for level = 2, 200 do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if frame.source == source then
      return string.format("%s:%d: ", string.sub(source, 2), frame.currentline)
    end
  end
  return ""
end

-- `request` and `read_row` are Python functions. They stay in upvalues, out of the script's reach.
return function(request, read_row)
  local source, hooks = nil, {}

  local function ask(...)
    local called, succeeded, answer = pcall(request, ...)
    -- A failure inside Python would be raised as a Python object.
    if not called then error("not enough memory", 0) end
    if not succeeded then error(place_in(source) .. answer, 0) end
    return answer
  end

  local kobold, control = new_kobold(ask, read_row)

  local function with_place(problem)
    local text = tostring(problem)
    local file = string.sub(source, 2) .. ":"
    if string.sub(text, 1, #file) == file then return text end
    return place_in(source) .. string.gsub(text, "^talewright:%d+: ", "")
  end

  local commands = {}

  function commands.load(values, file_name, text)
    source = "@" .. file_name
    local env = new_sandbox(kobold, function(...) ask("log", ...) end)
    local chunk, problem = load(text, source, "t", env)
    if not chunk then return false, problem end
    control.enter("load", values)
    return xpcall(function()
      local script, defined = chunk(), {}
      if type(script) ~= "table" then
        error("it must end by returning a table of hooks, such as `return { outmod = f }`", 0)
      end
      for _, name in ipairs(HOOKS) do
        hooks[name] = script[name]
        defined[name] = hooks[name] ~= nil
        if defined[name] and type(hooks[name]) ~= "function" then
          error(string.format("its %s must be a function, not %s", name, type(hooks[name])), 0)
        end
      end
      return defined
    end, with_place)
  end

  for _, name in ipairs(HOOKS) do
    commands[name] = function(values)
      control.enter(name, values)
      return xpcall(function()
        hooks[name]()
        return control.leave()
      end, with_place)
    end
  end

  return commands
end
