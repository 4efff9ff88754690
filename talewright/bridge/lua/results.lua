-- Hands over all that a hook has written in this process.

local files, generated, log = require("files"), require("generated"), require("log")
local logits, server = require("logits"), require("server")

local results = {}

--- Returns the hook's own tables, for the server to check.
function results.collect()
  log.flush()
  files.save_all()
  logits.save()
  return { generated = generated.changed(), outputs = server.frame.outputs }
end

return results
