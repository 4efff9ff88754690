-- Hands over all that a hook has written in this process.

local files, log = require("files"), require("log")
local logits, server = require("logits"), require("server")

local results = {}

--- Returns the hook's own tables, for the server to check.
function results.collect()
  log.flush()
  files.save_all()
  logits.save()
  local frame = server.frame
  return { generated = frame.hook == "genmod" and frame.generated or nil, outputs = frame.outputs }
end

return results
