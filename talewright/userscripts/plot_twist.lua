-- Plot twist
-- Partway through each reply, slips a surprise into the author's note.
-- The model reads its context again, and carries on from the words it has written.

local kobold = require("bridge")()

local TWIST_AT_TOKEN = 20
local TWISTS = {
  "A stranger bursts in with urgent news.",
  "A violent storm breaks.",
  "Someone has been lying, and it comes out now.",
  "Something precious turns out to be missing.",
}

local script = {}
local writers_note

function script.genmod()
  if kobold.generated_cols == TWIST_AT_TOKEN then
    writers_note = kobold.authorsnote
    local separator = writers_note == "" and "" or " "
    -- Writing to the context in genmod is what forces the regeneration.
    kobold.authorsnote = writers_note .. separator .. TWISTS[math.random(#TWISTS)]
  end
end

function script.outmod()
  if writers_note then
    kobold.authorsnote, writers_note = writers_note, nil
  end
end

return script
