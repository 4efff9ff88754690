-- `kobold.logits`: rows that cost nothing until they are read, and little after.
--
-- A row is an empty table in front of a string of packed floats. Reads fall through to the string.
-- Writes land in the table, so that afterwards it holds just the cells that changed.

local unpack, to_integer = string.unpack, math.tointeger

local logits = {}

local function new_row(packed, width)
  return setmetatable({}, {
    __index = function(_, key)
      local column = type(key) == "number" and to_integer(key)
      if column and column >= 1 and column <= width then
        return (unpack("f", packed, 4 * column - 3))
      end
    end,
    __len = function() return width end,
    __pairs = ipairs,
    __metatable = false,
  })
end

---@return table rows for the script
---@return table originals the same rows, for `changes`
function logits.open(read_row, row_count, width)
  local rows, originals = {}, {}
  for number = 1, row_count do
    rows[number] = new_row(read_row(number), width)
    originals[number] = rows[number]
  end
  return rows, originals
end

local function checked(value, number, column)
  if type(value) == "number" then return value end
  local message = "kobold.logits[%d][%d] must be a number, not %s"
  error(string.format(message, number, column, type(value)), 0)
end

--- The cells to write back, by row and column.
function logits.changes(rows, originals, width)
  local changes = {}
  for number, original in ipairs(originals) do
    local row, cells = rows[number], {}
    if rawequal(row, original) then
      for column, value in next, row do
        if math.type(column) ~= "integer" or column < 1 or column > width then
          local message = "kobold.logits[%d] has no column %s: token t is at t + 1, from 1 to %d"
          error(string.format(message, number, tostring(column), width), 0)
        end
        cells[column] = checked(value, number, column)
      end
    elseif type(row) == "table" then
      for column = 1, width do cells[column] = checked(row[column], number, column) end
    else
      error(string.format("kobold.logits[%d] must be a table, not %s", number, type(row)), 0)
    end
    changes[number] = cells
  end
  return changes
end

return logits
