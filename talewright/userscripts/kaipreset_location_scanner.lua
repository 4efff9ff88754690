-- Location scanner
-- Every so often, asks the model where the story now takes place, and lets the answer decide which
-- of your places are in the context. Make a world-info folder with <||ls||> in its name. Put your
-- places in it, and one more entry with the key <||lslocation||> to hold the answer.

local kobold = require("bridge")()

local config = require("talewright.config").read("kaipreset_location_scanner.lua.conf", [[
return {
  -- The folder of places has this in its name. Its entries fire from the location alone, and not
  -- from the story. A constant one stays in the context.
  location_folder = "<||ls||>",
  -- The entry of that folder that holds the location has this in its key.
  location_key = "<||lslocation||>",

  -- The model is asked each time the story has grown by this many passages.
  n_wait = 12,
  -- The text that it continues, and for how many tokens. Neither stays in the story.
  submission = "\n\nThe current location:",
  n_tokens = 20,

  -- Keep only the answer's first line.
  singleline = true,
  -- Drop an unfinished sentence from its end.
  trim = true,
  -- What is stored as the location, with the answer in place of <|>.
  template = "<|>",
  -- Put the location itself in the context too.
  include = false,
}
]])

local SENTENCE_ENDS = { ".", "!", "?", "。", "！", "？" }

local settings = config:settings()
for _, name in ipairs({ "n_wait", "n_tokens" }) do
  if not math.tointeger(settings[name]) or settings[name] < 1 then
    config:reject(name, "%s must be a whole number from 1, not %s", name, settings[name])
  end
end

-- Changes for one turn only. What is put back by outmod is never stored.

local overridden = {}

local function override(object, field, value)
  overridden[#overridden + 1] = { object = object, field = field, value = object[field] }
  object[field] = value
end

local function put_back()
  while #overridden > 0 do
    local old = table.remove(overridden)
    old.object[old.field] = old.value
  end
end

-- World info

--- The entry that holds the location, and its folder.
local function find_location()
  for _, folder in ipairs(kobold.worldinfo.folders) do
    if folder.name:find(settings.location_folder, 1, true) then
      for _, entry in ipairs(folder) do
        if entry.key:find(settings.location_key, 1, true) then return entry, folder end
      end
    end
  end
end

--- Settles for this turn whether an entry is in the context, whatever the story mentions.
local function pin(entry, is_included)
  override(entry, "constant", is_included)
  if not is_included then override(entry, "key", "") end
end

local function pin_places(location, folder)
  local text, only_text = location.content, { scan_story = false }
  -- The engine is asked what fires, so that keys mean here just what they mean elsewhere.
  local without_entries = folder:compute_context(text, {}, only_text)
  for _, entry in ipairs(folder) do
    if entry.uid == location.uid then
      pin(entry, settings.include)
    elseif not entry.constant then
      pin(entry, entry:compute_context(text, only_text) ~= without_entries)
    end
  end
end

-- The answer

local function whole_sentences(text)
  local length = 0
  for _, mark in ipairs(SENTENCE_ENDS) do
    length = math.max(length, #(text:match("^.*" .. mark:gsub("%p", "%%%0") .. '"?') or ""))
  end
  return length > 0 and text:sub(1, length) or text
end

--- What to store as the location, or nil if the model gave no answer.
local function location_from(output)
  local answer = output:match(settings.singleline and "%S[^\n]*" or "%S.*")
  if not answer then return nil end
  answer = (settings.trim and whole_sentences(answer) or answer):match("^.*%S")
  return (settings.template:gsub("<|>", function() return answer end))
end

-- The turns

local script = {}

-- A scan stays due until it has run, since Stop can end the chain of turns before that.
local is_due, has_restarted, is_scanning = false, false, false
local chunks_before

local function count_chunks()
  local count = 0
  for _ in kobold.story:forward_iter() do count = count + 1 end
  return count
end

local function begin_scan()
  kobold.submission = settings.submission
  override(kobold.settings, "genamt", settings.n_tokens)
  override(kobold.settings, "numseqs", 1)
end

local function finish_scan(location)
  location.content = location_from(kobold.outputs[1]) or location.content
  for candidate = 1, kobold.num_outputs do kobold.outputs[candidate] = "" end
  if count_chunks() > chunks_before then
    local question = kobold.story:reverse_iter()()
    question.content = ""
  end
  is_due = false
end

local function restart_if_due()
  -- The reply is not in the story yet.
  local chunks_after = count_chunks() + (kobold.outputs[1] == "" and 0 or 1)
  is_due = is_due or chunks_after // settings.n_wait > chunks_before // settings.n_wait
  if is_due then
    kobold.restart_generation()
    has_restarted = true
  end
end

local location

function script.inmod()
  -- Without feedback, the restart never came, and this turn is the writer's.
  is_scanning, has_restarted = has_restarted and kobold.feedback ~= nil, false
  local folder
  location, folder = find_location()
  if not location then
    local message = "Nothing to do: no folder with %s in its name has an entry with the key %s."
    return warn(message:format(settings.location_folder, settings.location_key))
  end
  chunks_before = count_chunks()
  pin_places(location, folder)
  if is_scanning then begin_scan() end
end

function script.outmod()
  if not location then return end
  put_back()
  if is_scanning then finish_scan(location) else restart_if_due() end
end

return script
