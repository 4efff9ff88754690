-- `koboldcore`, through which a corescript runs the userscripts. Each is in a process of its own.

local files, object = require("files"), require("object")
local results, server = require("results"), require("server")
local logits = require("logits")

local function new_userscript(number, header)
  local members = {
    is_config_file_open = { get = function() return files.is_config_open(number) end },
    get_config_file = object.fixed(function(_, clear) return files.open_config(number, clear) end),
  }
  for name, value in pairs(header) do members[name] = object.fixed(value) end
  for _, hook in ipairs({ "inmod", "genmod", "outmod" }) do
    members[hook] = object.fixed(function()
      server.set_frame(server.ask("core.run", number, hook, results.collect()))
      logits.refresh()
    end)
  end
  return object.new("userscript", members)
end

return function()
  local userscripts = {}
  for number, header in ipairs(server.ask("core.userscripts")) do
    userscripts[number] = new_userscript(number, header)
  end
  local list = object.new("koboldcore.userscripts", {}, {
    at = function(number) return userscripts[number] end,
    count = function() return #userscripts end,
  })
  return object.new("koboldcore", { userscripts = object.fixed(list) })
end
