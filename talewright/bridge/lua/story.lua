-- `kobold.story` and its chunks.

local object, server = require("object"), require("server")

local function content_of(num) return server.recall("story.content", num) end

local chunk_numbered = object.by_key(function(num)
  return object.new("chunk", {
    num = object.fixed(num),
    content = {
      get = function() return content_of(num) end,
      set = function(text)
        server.ask("story.set_content", num, text)
        server.forget("story.content", num)
      end,
    },
  })
end)

local function chunk_at(num) return content_of(num) and chunk_numbered(num) end

--- Each step asks for the next chunk afresh, so the script may delete chunks as it goes.
local function iterator(step)
  return object.fixed(function()
    local last = server.recall("story.last_num")
    local num = step > 0 and -1 or last + 1
    return function()
      while num + step >= 0 and num + step <= last do
        num = num + step
        if content_of(num) then return chunk_numbered(num) end
      end
    end
  end)
end

local methods = { forward_iter = iterator(1), reverse_iter = iterator(-1) }

return object.new("kobold.story", methods, { at = chunk_at })
