-- Substitution
-- Searches each reply and replaces what it finds, before the reply joins the story.
-- List the replacements in this script's config, which explains how.

local kobold = require("bridge")()

local config = require("talewright.config").read("kaipreset_substitution.lua.conf", [[
-- Each rule is { pattern, replacement }, as Lua's string.gsub takes them. They apply in order.
-- In a pattern, the characters ^ $ ( ) % . [ ] * + - ? are special: put % before one to mean it
-- as it is. In a replacement, %1 is what the first pair of brackets matched, and %% is a %.
-- Remove the two dashes before an example to try it.
return {
  -- { "Mr%.", "Mister" },
  -- { "%f[%a]gray%f[%A]", "grey" },  -- the whole word only
  -- { "(%d+) dollars", "%1 crowns" },
}
]])

local IS_TEXT = { string = true, number = true }
local IS_REPLACEMENT = { string = true, number = true, table = true, ["function"] = true }

local rules = config:table()
for key, rule in pairs(rules) do
  local is_pair = type(rule) == "table" and IS_TEXT[type(rule[1])] and IS_REPLACEMENT[type(rule[2])]
  if math.type(key) ~= "integer" or not is_pair then
    config:reject(key, 'a rule must look like { "pattern", "replacement" }')
  end
end

local function substituted(text)
  for number, rule in ipairs(rules) do
    -- Lua finds the fault in a pattern only when a text leads it that far, so not at loading.
    local has_worked, result = pcall(string.gsub, text, rule[1], rule[2])
    if not has_worked then config:reject(number, "%s", result) end
    text = result
  end
  return text
end

local script = {}

function script.outmod()
  for candidate, text in ipairs(kobold.outputs) do
    kobold.outputs[candidate] = substituted(text)
  end
end

return script
