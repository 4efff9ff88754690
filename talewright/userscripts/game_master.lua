-- Game master
-- Runs adventure mode as a game, in English. It rolls for risky actions, tells the model the
-- outcome, and keeps your health and what you carry. Try "take the rope" or "rest".

local tw = require("talewright")

local options = tw.options({
  {
    name = "difficulty", label = "Difficulty", default = "fair",
    choices = { "gentle", "fair", "harsh" },
    help = "A risky action needs 7, 10 or 13 on a d20. Using something that you carry adds 3.",
  },
  { name = "health", label = "Full health", default = 10, min = 1, max = 1000 },
  {
    name = "gear", label = "Starting gear", default = "knife, torch",
    help = "For a new story, with commas between.",
  },
})

local TARGETS = { gentle = 7, fair = 10, harsh = 13 }
local GEAR_BONUS = 3
local MAX_ITEMS = 20
local MIN_REPLY_BYTES = 120

local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do set[word] = true end
  return set
end

local function has_words(text, words)
  local literal = words:lower():gsub("%p", "%%%0")
  return text:lower():find("%f[%w\128-\255]" .. literal .. "%f[^%w\128-\255]")
end

-- The character ----------------------------------------------------------------------------------

local state = tw.state
state.health, state.items = options.health, {}
for item in options.gear:gmatch("[^,%s][^,]*") do table.insert(state.items, item:match(".*%S")) end

--- The index of the first carried item that the text names, by its last word at least.
local function item_named_in(text)
  for index, item in ipairs(state.items) do
    if has_words(text, item:match("%S+$")) then return index end
  end
end

local function gain(item)
  for _, carried in ipairs(state.items) do
    if carried == item then return end
  end
  if #state.items < MAX_ITEMS then table.insert(state.items, item) end
end

local function condition()
  if state.health <= 0 then return " You are dead." end
  return state.health <= options.health / 3 and " You are badly wounded." or ""
end

--- Tells the player, and the model, which has no use for numbers.
local function show()
  local panel = {
    { label = "Health", value = math.min(state.health, options.health), max = options.health },
    { label = "Carrying", list = state.items },
  }
  if state.roll then table.insert(panel, { label = "Last roll", value = state.roll }) end
  if state.health <= 0 then table.insert(panel, { label = "You are dead. Undo to try again." }) end
  tw.set_panel(panel)

  local carried = #state.items > 0 and table.concat(state.items, ", ") or "nothing"
  local sheet = ("You carry: %s.%s"):format(carried, condition())
  tw.set_lore("character", { content = sheet, constant = true, depth = 3 })
end

show()

-- Questions for the model ------------------------------------------------------------------------
-- A small model follows examples better than instructions, and reads the same examples only once.

--- A question whose prompt is `task`, then the examples, and then a new case in the same layout.
local function question(task, layout, schema, examples)
  local prompt = task .. "\n\n"
  for _, example in ipairs(examples) do
    prompt = ('%s%s"%s"\n\n'):format(prompt, layout:format(example[1]), example[2])
  end
  return function(case)
    return (tw.ask(prompt .. layout:format(case), { raw = true, schema = schema }))
  end
end

local risk_of = question(
  'Each action in this adventure game is either "easy" or "risky".',
  "Action: %s\n",
  { enum = { "easy", "risky" } },
  {
    { "light a candle", "easy" },
    { "fight the wolf", "risky" },
    { "open the cupboard", "easy" },
    { "take the coin", "easy" },
    { "leap over the chasm", "risky" },
    { "rob the merchant", "risky" },
    { "follow the path", "easy" },
    { "greet the farmer", "easy" },
    { "scale the tower wall", "risky" },
    { "enter the cottage", "easy" },
    { "dive into the flooded cave", "risky" },
  }
)

local item_gained_in = question(
  "Each sentence may give you an item to carry.",
  "Sentence: %s\nItem gained:\n",
  { type = "string", pattern = "^[a-z]+( [a-z]+){0,2}$", maxLength = 30 },
  {
    { "The old woman hands you a silver key and smiles.", "silver key" },
    { "You find a narrow path that leads down to the river.", "nothing" },
    { "You pick up the rusty sword from the floor.", "rusty sword" },
    { "In the drawer you find a jade ring with a red stone.", "jade ring" },
    { "You take a deep breath and step forward.", "nothing" },
    { "You find yourself in a dark room.", "nothing" },
    { "Under the bed you find a map and some crumbs.", "map" },
  }
)

local LOOT_CUES = { "you find", "you pick up", "you take", "you grab", "gives you", "hands you" }

--- What a sentence of the model's gives the player. An answer must stand in the sentence.
local function loot_in(sentence)
  for _, cue in ipairs(LOOT_CUES) do
    if has_words(sentence, cue) then
      local item = item_gained_in(sentence)
      return item and item ~= "nothing" and has_words(sentence, item) and item or nil
    end
  end
end

-- The player's action ----------------------------------------------------------------------------

local SECOND_PERSON = { my = "your", me = "you", myself = "yourself", I = "you", i = "you" }
local TAKING = set_of("take grab get steal buy collect pocket")
local GIVING_UP = set_of("drop give throw leave sell eat drink")
local HEALING = set_of("rest sleep eat drink bandage")
local HARMLESS = set_of([[
  look examine inspect read listen smell wait think say ask tell talk speak greet knock sit stand
  go check buy sell give drop rest sleep bandage
]])
local RISKY = set_of([[
  attack fight kill stab slash strike hit punch kick shoot wrestle charge climb jump leap dive swim
  sneak steal rob dodge flee escape disarm
]])

local ARTICLES = set_of("a an the some your his her their")
local ENDS_A_THING = set_of([[
  from and then off out to with in into on up down back away for at over
]])
local NOT_THINGS = set_of([[
  breath look step seat rest nap break path road stairs lead risk chance swing shot bow by turn
]])

--- "I try to draw my knife." becomes "draw your knife".
local function deed_in(action)
  local deed = (action:match("^.*[^%s.!]") or ""):gsub("^[Ii] ", ""):gsub("^[Yy]ou ", "")
  deed = deed:gsub("^%u", string.lower):gsub("^try to ", ""):gsub("^pick up ", "take ")
  return (deed:gsub("[%a']+", SECOND_PERSON))
end

--- "take the old rope from the well" is about "old rope". Also says whether an article led it.
local function thing_in(deed)
  local words, has_article = {}, false
  for word in deed:lower():gsub("^%S+", ""):gsub("[,;]", " and "):gmatch("%S+") do
    if ENDS_A_THING[word] then break end
    if NOT_THINGS[word] or (ARTICLES[word] and #words > 0) then return nil end
    if ARTICLES[word] then has_article = true else table.insert(words, word) end
  end
  if #words > 0 and #words <= 4 then return table.concat(words, " "), has_article end
end

local function carry_out(verb, deed)
  local thing, has_article = thing_in(deed)
  local index = thing and item_named_in(thing)
  -- "take rope" will do, but not "get closer".
  if thing and thing ~= "it" and TAKING[verb] and (has_article or verb ~= "get") then
    gain(thing)
  elseif index and GIVING_UP[verb] then
    table.remove(state.items, index)
  end
  if HEALING[verb] then state.health = math.min(options.health, state.health + tw.roll("d4")) end
end

--- The model is asked only about what the verb leaves open. With no answer, the dice decide.
local function is_risky(verb, deed)
  return RISKY[verb] or (not HARMLESS[verb] and risk_of(deed) ~= "easy")
end

--- Whether it worked, and the sentence that says so.
local function roll_for(deed)
  local target, bonus = TARGETS[options.difficulty], item_named_in(deed) and GEAR_BONUS or 0
  local total = tw.roll("d20") + bonus
  if total >= target then
    state.roll = ("%d against %d: success"):format(total, target)
    return true, ("You try to %s, and you succeed."):format(deed)
  end
  local harm = tw.roll("d4")
  state.health = math.max(0, math.min(state.health, options.health) - harm)
  state.roll = ("%d against %d: failure, %d health lost"):format(total, target, harm)
  local price = state.health > 0 and "you get hurt" or "it costs you your life"
  return false, ("You try to %s, but you fail, and %s."):format(deed, price)
end

-- The hooks --------------------------------------------------------------------------------------

local script = {}

function script.inmod()
  if not kobold.story[0] and not tw.is_request then kobold.settings.adventure = true end
  local action = kobold.submission:match("^\n\n> ([^\n]+)\n$")
  if not action then return end
  if state.health <= 0 then
    kobold.submission = kobold.submission .. "The dead can do nothing."
    return kobold.halt_generation()
  end

  local deed, succeeded = deed_in(action), true
  -- What does not begin with a word is speech.
  local verb = deed:match("^%a+")
  if verb and is_risky(verb, deed) then
    local outcome
    succeeded, outcome = roll_for(deed)
    -- The model carries on from the outcome, which even a small one cannot overlook.
    kobold.submission = kobold.submission .. outcome
  end
  if verb and succeeded then carry_out(verb, deed) end
  show()
end

local function single_tokens(...)
  local ids = {}
  for _, text in ipairs({ ... }) do
    local tokens = kobold.encode(text)
    if #tokens == 1 then table.insert(ids, tokens[1]) end
  end
  return ids
end

local SECOND_PERSON_TOKENS = single_tokens("You", " You")
local MARKUP_TOKENS = single_tokens("#", "##", "###", "*", "**", " *", " **", "`", "```", "<", " <")
local TURN_ENDERS = single_tokens("\n", "\n\n", ">", " >")

--- Keeps the narrator in prose, speaking to the player, and from ending before it has begun.
function script.genmod()
  if not kobold.settings.adventure then return end
  tw.ban(MARKUP_TOKENS)
  if kobold.generated_cols == 0 then tw.bias(SECOND_PERSON_TOKENS, 2) end
  if kobold.generated_cols < 8 then tw.ban(TURN_ENDERS) end
end

local DEATHS = { "you die", "you are dead", "you have died", "game over", "the end of your life" }

--- Only the dice may kill the player, who gets the next move after each paragraph.
function script.stop(text)
  if not kobold.settings.adventure then return end
  for _, death in ipairs(state.health > 0 and DEATHS or {}) do
    local _, last_byte = has_words(text, death)
    if last_byte and last_byte < #text then return tw.rewind_to(last_byte) end
  end
  local paragraph_end = text:find("\n", MIN_REPLY_BYTES, true)
  if paragraph_end then tw.halt(paragraph_end - 1) end
end

function script.commit(text)
  if not kobold.settings.adventure or state.health <= 0 then return end
  for sentence in text:gmatch("%w[^.!?\n]*.?") do
    local item = loot_in(sentence)
    if item and not item_named_in(item) then gain(item) end
  end
  show()
end

return script
