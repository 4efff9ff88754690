-- `json.encode(value)` and `json.decode(text)`.
--
-- Null is nil, and an empty table is `[]`. Integers and floats each come back as what they were.
-- Keys are written in order, so equal values give equal text. Tables nest at most 500 deep.

local MAX_DEPTH = 500

local CHARACTER_OF_ESCAPE = {
  ['"'] = '"', ["\\"] = "\\", ["/"] = "/", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t",
}
local NEEDS_ESCAPE = '[\0-\31"\\]'

local json = {}

-- Encoding

local ESCAPE_OF_CHARACTER = {}
for byte = 0, 31 do ESCAPE_OF_CHARACTER[string.char(byte)] = ("\\u%04x"):format(byte) end
for letter, character in pairs(CHARACTER_OF_ESCAPE) do
  ESCAPE_OF_CHARACTER[character] = "\\" .. letter
end

local function refuse(what) error("json.encode cannot write " .. what, 0) end

local function string_text(text)
  return '"' .. text:gsub(NEEDS_ESCAPE, ESCAPE_OF_CHARACTER) .. '"'
end

local function number_text(number)
  if math.type(number) == "integer" then return tostring(number) end
  if number ~= number then refuse("NaN") end
  if math.abs(number) == math.huge then refuse("an infinite number") end
  local text
  -- Seventeen digits always read back exactly, but would show 0.1 as 0.10000000000000001.
  for digits = 15, 17 do
    text = ("%." .. digits .. "g"):format(number)
    if tonumber(text) == number then break end
  end
  return text:find("[.e]") and text or text .. ".0"
end

--- The keys of an object in order, or for an array nil and its length.
local function shape_of(value)
  local names, count, last = {}, 0, 0
  for key in pairs(value) do
    if type(key) == "string" then
      names[#names + 1] = key
    elseif math.type(key) == "integer" and key >= 1 then
      count, last = count + 1, math.max(last, key)
    else
      refuse(("the key %s: a key is a string, or a position from 1"):format(key))
    end
  end
  if #names > 0 and count > 0 then refuse("a table with mixed keys, both strings and positions") end
  if last > count then refuse("a sparse array") end
  if #names == 0 then return nil, count end
  table.sort(names)
  return names
end

function json.encode(root)
  local parts, is_open = {}, {}
  local write

  local function put(text) parts[#parts + 1] = text end

  local function write_table(value, depth)
    if is_open[value] then refuse("a circular reference") end
    if depth > MAX_DEPTH then refuse(("tables nested more than %d deep"):format(MAX_DEPTH)) end
    is_open[value] = true
    local names, length = shape_of(value)
    put(names and "{" or "[")
    for position = 1, length or #names do
      if position > 1 then put(",") end
      if names then put(string_text(names[position]) .. ":") end
      write(value[names and names[position] or position], depth + 1)
    end
    put(names and "}" or "]")
    is_open[value] = nil
  end

  function write(value, depth)
    local kind = type(value)
    if kind == "table" then write_table(value, depth)
    elseif kind == "string" then put(string_text(value))
    elseif kind == "number" then put(number_text(value))
    elseif kind == "boolean" then put(tostring(value))
    elseif kind == "nil" then put("null")
    else refuse("a " .. kind) end
  end

  write(root, 1)
  return table.concat(parts)
end

-- Decoding. Each reader takes the position at which its value starts, and returns the value and
-- the position after it.

local function fail(text, at, problem)
  local before = text:sub(1, at - 1)
  local _, line_breaks = before:gsub("\n", "")
  local line = before:match("^.*\n(.*)") or before
  local column = (utf8.len(line) or #line) + 1
  error(("json.decode: %s at line %d col %d"):format(problem, line_breaks + 1, column), 0)
end

--- The next character that is not white space, and its position.
local function peek(text, at)
  at = text:match("^[ \t\r\n]*()", at)
  return text:sub(at, at), at
end

local function read_escape(text, at)
  local character = CHARACTER_OF_ESCAPE[text:sub(at + 1, at + 1)]
  if character then return character, at + 2 end

  local digits = text:match("^\\u(%x%x%x%x)", at) or fail(text, at, "invalid escape")
  local code = tonumber(digits, 16)
  if code < 0xD800 or code > 0xDFFF then return utf8.char(code), at + 6 end

  local low = code < 0xDC00 and text:match("^\\u([Dd][C-Fc-f]%x%x)", at + 6)
  -- Half of a surrogate pair has no form in UTF-8.
  if not low then return "\u{FFFD}", at + 6 end
  return utf8.char(0x10000 + (code - 0xD800) * 0x400 + tonumber(low, 16) - 0xDC00), at + 12
end

local function read_string(text, start)
  local parts, at = {}, start + 1
  while true do
    local stop = text:find(NEEDS_ESCAPE, at) or fail(text, start, "unclosed string")
    parts[#parts + 1] = text:sub(at, stop - 1)
    local character = text:sub(stop, stop)
    if character == '"' then return table.concat(parts), stop + 1 end
    if character ~= "\\" then fail(text, stop, "control character in a string") end
    parts[#parts + 1], at = read_escape(text, stop)
  end
end

local function read_word(text, at)
  local word, after = text:match("^([A-Za-z0-9.+-]*)()", at)
  if word == "null" then return nil, after end
  if word == "true" or word == "false" then return word == "true", after end
  if not word:find("^[%d-]") then fail(text, at, "expected a value") end
  return tonumber(word) or fail(text, at, "invalid number"), after
end

local function read_key(text, start)
  if text:sub(start, start) ~= '"' then fail(text, start, "expected a key in double quotes") end
  local key, after = read_string(text, start)
  local character, at = peek(text, after)
  if character ~= ":" then fail(text, at, "expected ':'") end
  return key, at + 1
end

local read_value

local function read_table(text, start, depth, closer)
  if depth > MAX_DEPTH then fail(text, start, ("nested more than %d deep"):format(MAX_DEPTH)) end
  local result, count = {}, 0
  local character, at = peek(text, start + 1)
  -- A comma may follow the last item: files that were written for KoboldAI's scripts can have one.
  while character ~= closer do
    -- Counted, so that a null keeps its place in an array.
    count = count + 1
    local key = count
    if closer == "}" then key, at = read_key(text, at) end
    result[key], at = read_value(text, at, depth + 1)
    character, at = peek(text, at)
    if character == "," then
      character, at = peek(text, at + 1)
    elseif character ~= closer then
      fail(text, at, ("expected ',' or '%s'"):format(closer))
    end
  end
  return result, at + 1
end

function read_value(text, start, depth)
  local character, at = peek(text, start)
  if character == '"' then return read_string(text, at) end
  if character == "[" then return read_table(text, at, depth, "]") end
  if character == "{" then return read_table(text, at, depth, "}") end
  return read_word(text, at)
end

function json.decode(text)
  if type(text) ~= "string" then error("json.decode takes a string, not " .. type(text), 2) end
  text = text:gsub("^\u{FEFF}", "")
  local value, after = read_value(text, 1, 1)
  local character, at = peek(text, after)
  if character ~= "" then fail(text, at, "expected the end of the text") end
  return value
end

return json
