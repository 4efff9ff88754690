-- Phrase bias
-- Makes the phrases that you list more likely, or less, or rules them out.
-- List them in this script's config, which explains how.

local kobold = require("bridge")()

local config = require("talewright.config").read("kaipreset_basic_phrase_bias.lua.conf", [[
# One phrase to a line, with commas or spaces between the numbers:
#
#   START, END, ID, ID, ...
#
# The ids are the phrase's tokens. They differ from model to model, and the logits viewer shows
# them. START is the bias of the first token and END that of the last. The tokens between get a
# blend, each when the text ends with the ones before it. A bias above 0 makes a token more likely,
# one below 0 less, and -inf rules it out. If two lines bias the same token, the first one counts.
#
# Nudge the model into a phrase of three tokens, and make sure that it finishes:
#   2, 10, 101, 102, 103
# Allow token 101, but never 102 straight after it:
#   0, -inf, 101, 102
]])

local function log_sigmoid(x)
  return math.min(x, 0) - math.log(1 + math.exp(-math.abs(x)))
end

--- The log of the value that lies `share` of the way from sigmoid(from) to sigmoid(to).
local function log_blend(from, to, share)
  local a, b = math.log(1 - share) + log_sigmoid(from), math.log(share) + log_sigmoid(to)
  local larger = math.max(a, b)
  if larger == -math.huge then return larger end
  return larger + math.log(math.exp(a - larger) + math.exp(b - larger))
end

--- The logit of that blend. It is worked in logs, since the sigmoid of 40 already rounds to 1.
local function bias_between(from, to, share)
  return log_blend(from, to, share) - log_blend(-from, -to, share)
end

local function parse_bias(word, line)
  if word:lower() == "-inf" then return -math.huge end
  local bias = tonumber(word)
  if not bias or bias == math.huge then
    config:fail(line, "a bias must be a number or -inf, not '%s'", word)
  end
  return bias + 0.0
end

local function parse_id(word, line)
  local id = math.tointeger(tonumber(word) or -1)
  if not id or id < 0 then
    config:fail(line, "a token id must be a whole number from 0, not '%s'", word)
  end
  return id
end

local function parse_phrase(words, line)
  if #words < 3 then config:fail(line, "expected two biases and at least one token id") end
  local from, to = parse_bias(words[1], line), parse_bias(words[2], line)
  local phrase, length = { line = line, ids = {}, biases = {} }, #words - 2
  for position = 1, length do
    local share = length == 1 and 1 or (position - 1) / (length - 1)
    phrase.ids[position] = parse_id(words[position + 2], line)
    phrase.biases[position] = bias_between(from, to, share)
  end
  return phrase
end

local phrases, longest = {}, 0
for line, text in config:lines() do
  local words = {}
  for word in text:match("^[^#]*"):gmatch("[^%s,]+") do words[#words + 1] = word end
  if #words > 0 then
    phrases[#phrases + 1] = parse_phrase(words, line)
    longest = math.max(longest, #phrases[#phrases].ids)
  end
end

local function check_ids(vocabulary_size)
  for _, phrase in ipairs(phrases) do
    for _, id in ipairs(phrase.ids) do
      if id >= vocabulary_size then
        local message = "this model has no token %d: its ids run from 0 to %d"
        config:fail(phrase.line, message, id, vocabulary_size - 1)
      end
    end
  end
end

--- As many of the last tokens as a phrase can match.
local function recent_tokens(context, generated)
  local recent = {}
  for _, tokens in ipairs({ context, generated }) do
    table.move(tokens, math.max(1, #tokens - longest + 1), #tokens, #recent + 1, recent)
  end
  return recent
end

local function ends_with(tokens, ids, count)
  for position = 1, count do
    if tokens[#tokens - count + position] ~= ids[position] then return false end
  end
  return true
end

--- The position in the phrase of the token that would carry it on, or begin it.
local function next_position(tokens, ids)
  for count = #ids, 1, -1 do
    if ends_with(tokens, ids, count) then return count % #ids + 1 end
  end
  return 1
end

local script = {}

function script.genmod()
  if #phrases == 0 then return end
  -- Only genmod is told the size of the vocabulary.
  if kobold.generated_cols == 0 then check_ids(kobold.logits_cols) end
  -- After the reply's first few tokens, no phrase reaches back into the context.
  local reaches_context = kobold.generated_cols < longest
  local context = reaches_context and kobold.encode(kobold.worldinfo:compute_context()) or {}

  for candidate, generated in ipairs(kobold.generated) do
    local recent, row, is_biased = recent_tokens(context, generated), kobold.logits[candidate], {}
    for _, phrase in ipairs(phrases) do
      local position = next_position(recent, phrase.ids)
      local id = phrase.ids[position]
      if not is_biased[id] then
        row[id + 1], is_biased[id] = row[id + 1] + phrase.biases[position], true
      end
    end
  end
end

return script
