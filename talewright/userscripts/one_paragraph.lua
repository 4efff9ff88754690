-- One paragraph at a time
-- Stops the model when it has finished a paragraph, so that you can steer after each one.

local talewright = require("talewright")

return {
  stop = function(text)
    -- Line breaks before the first words do not count.
    local paragraph = text:match("^(%s*%S[^\n]*)\n")
    if paragraph then talewright.halt(#paragraph) end
  end,
}
