-- Let the models of a shelf take turns. llama-server's router swaps a model only once no request is running on it,
-- which never happens to one in constant use. So when that has had its turn and another waits, it gets one request at
-- a time, and the router swaps at the end of that one.
local fleet = require("fleet")

local TURN_SECONDS = 15

local shelves, places = {}, {}
for _, place in ipairs(fleet.shelved) do
  -- `loaded` lists the models that answered last, the latest first.
  shelves[place.id] = shelves[place.id] or {loaded = {}, swapped = 0, used = 0, max_loaded = place.max_loaded}
  table.insert(shelves[place.id], place)
  places[place.pool] = places[place.pool] or {}
  places[place.pool][place.id] = place
  place.limit = place.slots
end

local function position(shelf, model)
  for index, name in ipairs(shelf.loaded) do
    if name == model then return index end
  end
end

local function server_of(place) return core.backends[place.pool].servers[place.server] end

local function set_limits(shelf, must_yield)
  for _, place in ipairs(shelf) do
    local limit = must_yield and position(shelf, place.model) and 1 or place.slots
    if limit ~= place.limit then server_of(place):set_maxconn(limit) end
    place.limit = limit
  end
end

core.register_action("answered", {"http-res"}, function(txn)
  local place = places[txn.sf:be_name()][txn.f:srv_id()]
  if not place then return end
  local shelf = shelves[place.id]
  local known = position(shelf, place.model)
  if known then table.remove(shelf.loaded, known) end
  table.insert(shelf.loaded, 1, place.model)
  shelf.loaded[shelf.max_loaded + 1], shelf.used = nil, core.now().sec
  if not known then
    shelf.swapped = shelf.used
    set_limits(shelf, false)
  end
end)

local function models_asked_for(shelf)
  local asked, count = {}, 0
  for _, place in ipairs(shelf) do
    if server_of(place):get_stats().scur > 0 and not asked[place.model] then
      asked[place.model], count = true, count + 1
    end
  end
  return count
end

if next(shelves) then
  core.register_task(function()
    while true do
      core.msleep(500)
      for _, shelf in pairs(shelves) do
        local has_had_its_turn = core.now().sec - shelf.swapped >= TURN_SECONDS
        set_limits(shelf, has_had_its_turn and models_asked_for(shelf) > shelf.max_loaded)
      end
    end
  end)
end

-- The replica that needs no swap, or else the shelf that has rested longest. `preferred` is the conversation's own.
return function(pool, preferred, replicas)
  local here, best, count = places[pool] or {}, nil, 0
  if preferred and not (here[preferred] and not position(shelves[preferred], here[preferred].model)) then
    return preferred
  end
  for id, place in pairs(here) do
    local usable = server_of(place):get_stats().status:find("^UP")
    if usable and position(shelves[id], place.model) then return id end
    if usable and not (best and shelves[best].used <= shelves[id].used) then best = id end
    count = count + 1
  end
  -- A replica that is no shelf has the model loaded always, so it is left to the balancing.
  return count == replicas and best or nil
end
