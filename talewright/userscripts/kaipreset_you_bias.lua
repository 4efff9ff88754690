-- You bias
-- Makes the word "you" less likely outside dialogue, for a model that keeps slipping into the
-- second person. Set how strongly in this script's config.

local kobold = require("bridge")()
local talewright = require("talewright")

local config = require("talewright.config").read("kaipreset_you_bias.lua.conf", [[
return {
  -- Below 0 makes "you" less likely, and above 0 more. -math.huge rules it out.
  bias = -7.0,
  -- True lets characters say "you" between double quotation marks.
  only_if_outside_double_quotes = true,
}
]])

local settings = config:settings()
if settings.bias ~= settings.bias or settings.bias == math.huge then
  config:reject("bias", "bias must be a finite number or -math.huge")
end

--- The tokens that are the whole word. A piece of it, such as `y`, is part of other words too.
local function find_you_ids()
  local ids, is_found = {}, {}
  for _, word in ipairs({ "you", "You", "YOU" }) do
    -- Some tokenizers put a space before every text, and show the bare word only after a mark.
    for _, lead in ipairs({ "", " ", "\n", "(" }) do
      local id = table.remove(kobold.encode(lead .. word))
      if id and not is_found[id] and kobold.decode(id):match("^ ?(.*)") == word then
        ids[#ids + 1], is_found[id] = id, true
      end
    end
  end
  return ids
end

local you_ids = find_you_ids()
if #you_ids == 0 then
  warn('This model has no single token for "you", so there is nothing to bias.')
  return {}
end

--- The text from the character before its last quotation mark. Nothing earlier matters.
local function from_last_mark(text)
  -- A curly mark says by its shape what a straight one says by its place.
  text = text:gsub("“", ' "'):gsub("”", '."')
  return text:match('^.*(.".*)') or text
end

local function ends_inside_quotes(text) return from_last_mark(text):find('^[ \n]"') ~= nil end

local function read_story_end()
  -- World info and the note are left out, as their quotation marks are not the story's.
  local story = kobold.worldinfo:compute_context("", {}, { include_anote = false })
  return from_last_mark("\n" .. story)
end

local script = {}
local story_end

function script.inmod() story_end = nil end

function script.genmod()
  if not settings.only_if_outside_double_quotes then
    return talewright.bias(you_ids, settings.bias)
  end
  -- Read once a turn, and no sooner than this, when the submission has joined the story.
  story_end = story_end or read_story_end()
  for candidate, tokens in ipairs(kobold.generated) do
    if not ends_inside_quotes(story_end .. kobold.decode(tokens)) then
      talewright.bias(you_ids, settings.bias, candidate)
    end
  end
end

return script
