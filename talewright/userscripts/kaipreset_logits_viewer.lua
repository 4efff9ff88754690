-- Logits viewer
-- Logs the ten tokens that the model finds likeliest at each step, and the one that was picked.
-- The figures include the work of the scripts above this one, and not that of the samplers.

local kobold = require("bridge")()
local talewright = require("talewright")
local inspect = require("inspect")

local SHOWN_TOKENS = 10
local HEADINGS = ("%10s %12s %7s  %s"):format("logit", "probability", "id", "text")
local ROW = "%10.3f %11.2f%% %7d  %s"

local function log_likeliest(candidate)
  local title = ("Candidate %d, token %d:"):format(candidate, kobold.generated_cols + 1)
  local lines = { title, HEADINGS }
  for _, token in ipairs(talewright.top(SHOWN_TOKENS, candidate)) do
    local percent = 100 * token.probability
    lines[#lines + 1] = ROW:format(token.logit, percent, token.id, inspect(token.text))
  end
  print(table.concat(lines, "\n"))
end

local script = {}

function script.genmod()
  for candidate = 1, kobold.logits_rows do
    if not talewright.has_ended(candidate) then log_likeliest(candidate) end
  end
end

function script.stop(_, candidate, tokens)
  local id = tokens[#tokens]
  local text = inspect(kobold.decode(id))
  print(("Candidate %d, token %d: picked %d %s"):format(candidate, #tokens, id, text))
end

return script
