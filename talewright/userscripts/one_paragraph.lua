-- One paragraph at a time
-- Stops the model when it has finished a paragraph, so that you can steer after each one.

local kobold = require("bridge")()

local script = {}

--- The text up to the line break that follows its first words, or nil if there is none yet.
local function first_paragraph(text)
  return text:match("^%s*%S[^\n]*%f[\n]")
end

function script.genmod()
  for _, tokens in ipairs(kobold.generated) do
    if not first_paragraph(kobold.decode(tokens)) then return end
  end
  -- This halts every candidate, so it waits for the slowest.
  kobold.halt_generation()
end

function script.outmod()
  for row, text in ipairs(kobold.outputs) do
    kobold.outputs[row] = first_paragraph(text) or text
  end
end

return script
