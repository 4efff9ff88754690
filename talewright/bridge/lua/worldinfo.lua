-- `kobold.worldinfo`, its folders and its entries: live handles, which hold nothing but a uid.

local object, place, server = require("object"), require("place"), require("server")

local uid_of_entry = setmetatable({}, { __mode = "k" })

local function uids_of(entries)
  if uid_of_entry[entries] then return { uid_of_entry[entries] } end
  local uids = {}
  for _, entry in pairs(type(entries) == "table" and entries or { entries }) do
    uids[#uids + 1] = uid_of_entry[entry]
      or place.fail("compute_context takes an entry or a table of entries, or nil for all")
  end
  return uids
end

local function context(self, folder, submission, entries, options)
  if type(self) ~= "table" then place.fail("call it with a colon, as in x:compute_context()") end
  local uids = entries ~= nil and uids_of(entries) or nil
  return server.ask("story.compute_context", submission, folder, uids, options)
end

--- The members of an entry or a folder, and a function that gives its fields or raises an error.
local function members_of(kind, uid, read_only, writable)
  local request = "story." .. kind
  local function fields()
    return server.recall(request, uid) or place.fail("this world info %s has been deleted", kind)
  end
  local members = {
    is_valid = object.fixed(function() return server.recall(request, uid) ~= nil end),
  }
  for _, name in ipairs(read_only) do
    members[name] = { get = function() return fields()[name] end }
  end
  for _, name in ipairs(writable) do
    members[name] = {
      get = function() return fields()[name] end,
      set = function(value)
        fields()
        server.ask("story.set_" .. kind, uid, name, value)
        server.forget(request, uid)
      end,
    }
  end
  return members, fields
end

local entry_with = object.by_key(function(uid)
  local members, fields = members_of(
    "entry", uid,
    { "uid", "folder", "num" },
    { "key", "keysecondary", "content", "selective", "constant", "comment" }
  )
  local entry = object.new("entry", members)
  members.compute_context = object.fixed(function(self, submission, options)
    fields()
    return context(self, nil, submission, entry, options)
  end)
  uid_of_entry[entry] = uid
  return entry
end)

---@param uids fun(): integer[]
---@param has fun(uid: integer): boolean
---@param element_with fun(uid: integer?): table?
local function new_list(name, members, uids, has, element_with)
  members.is_valid = members.is_valid or object.fixed(function() return true end)
  members.finduid = object.fixed(function(_, key)
    local uid = object.whole(key)
    return uid and has(uid) and element_with(uid) or nil
  end)
  return object.new(name, members, {
    at = function(index) return element_with(uids()[index]) end,
    count = function() return #uids() end,
  })
end

local folder_with = object.by_key(function(uid)
  local members, fields = members_of("folder", uid, { "uid" }, { "name" })
  members.compute_context = object.fixed(function(self, submission, entries, options)
    return context(self, fields().uid, submission, entries, options)
  end)
  local function has(entry_uid)
    local entry = server.recall("story.entry", entry_uid)
    return entry and entry.folder == fields().uid
  end
  return new_list("folder", members, function() return fields().entries end, has, entry_with)
end)

local function list_of_all(name, kind, members, element_with)
  local function uids() return server.recall("story." .. kind .. "_uids") end
  local function has(uid) return server.recall("story." .. kind, uid) end
  return new_list(name, members, uids, has, element_with)
end

return list_of_all("kobold.worldinfo", "entry", {
  folders = object.fixed(list_of_all("kobold.worldinfo.folders", "folder", {}, folder_with)),
  compute_context = object.fixed(function(self, ...) return context(self, nil, ...) end),
}, entry_with)
