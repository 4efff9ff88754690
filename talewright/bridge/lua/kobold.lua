-- The `kobold` table. The tables of a hook live here; the rest is asked of the server.

local files, host, logits = require("files"), require("host"), require("logits")
local object, place, server = require("object"), require("place"), require("server")
local generated = require("generated")

local members = {
  API_VERSION = object.fixed(1.2),
  settings = object.fixed(require("settings")),
  story = object.fixed(require("story")),
  worldinfo = object.fixed(require("worldinfo")),
  is_config_file_open = { get = function() return files.is_config_open(0) end },
}

local function on_server(name)
  return { get = function() return server.ask("basics.get", name) end }
end

for _, name in ipairs({
  "feedback", "model", "custmodpth", "is_custommodel", "modelbackend", "modeltype",
}) do
  members[name] = on_server(name)
end

for _, name in ipairs({
  "submission", "memory", "authorsnote", "authorsnotetemplate", "spfilename",
}) do
  members[name] = on_server(name)
  members[name].set = function(value) server.ask("basics.put", name, value) end
end

for _, name in ipairs({ "logits_rows", "logits_cols", "generated_cols" }) do
  members[name] = { get = function() return server.frame[name] or 0 end }
end

-- Until the model starts, a script can still change how many candidates there are.
members.generated_rows = {
  get = function() return server.frame.candidates or server.ask("settings.get", "numseqs") end,
}
members.num_outputs = members.generated_rows

local function hook_table(name, hook, get, set)
  members[name] = {
    get = get or function() return server.frame[name] end,
    set = function(value)
      if server.frame.hook ~= hook then
        place.fail("kobold.%s can only be set in %s", name, hook)
      elseif type(value) ~= "table" then
        place.fail("kobold.%s must be a table, not %s", name, type(value))
      end
      if set then set(value) else server.frame[name] = value end
    end,
  }
end

hook_table("logits", "genmod", logits.get, logits.set)
hook_table("generated", "genmod", generated.get)
hook_table("outputs", "outmod")

local kobold = object.new("kobold", members)

function kobold.encode(text) return server.ask("basics.encode", text) end
function kobold.decode(tokens) return server.guarded(host.decode, tokens) end
function kobold.restart_generation(candidate) server.ask("basics.restart", candidate) end
function kobold.get_config_file(clear) return files.open_config(0, clear) end

object.with_dot_calls("kobold", kobold)

-- It takes no argument, so a script may well have called it with a colon.
function kobold.halt_generation() server.ask("basics.halt") end

return kobold
