-- Choose the replica for a request: the conversation's own, or else the fastest that has room.

local watch = require("watch")

-- Replicas within this share of the fastest count as equal, since a speed is one short measurement.
local AS_FAST = 0.8
-- For this long after a request, a shelf's model counts as loaded, whatever its last report says.
local LOAD_NOTICE_SECONDS = 2

local choices = 0

local function needs_no_swap(place, requests)
  local state = place.model.state
  local was_just_chosen = core.now().sec - (place.chosen_at or 0) < LOAD_NOTICE_SECONDS
  return state == "loaded" or state == "loading" or requests > 0 or was_just_chosen
end

local function fastest_of(candidates)
  local top, fastest = 0, {}
  for _, one in ipairs(candidates) do top = math.max(top, one.place.model.speed or 0) end
  for _, one in ipairs(candidates) do
    if (one.place.model.speed or top) >= AS_FAST * top then fastest[#fastest + 1] = one end
  end
  return fastest
end

local function comes_first(one, other)
  if one.load ~= other.load then return one.load < other.load end
  return one.last_choice < other.last_choice
end

-- Gives nil if every replica is full. The request then takes the first slot that falls free.
return function(pool, preferred)
  local warm, cold, best = {}, {}, nil
  for _, place in ipairs(pool.places) do
    local usable, requests = watch.usable(place)
    if usable and requests < place.slots then
      local is_warm = needs_no_swap(place, requests)
      -- Of the shelves that would have to swap, the one that has rested longest loses least.
      local last_choice = (is_warm and place or place.replica).last_choice or 0
      table.insert(is_warm and warm or cold, {place = place, load = requests / place.slots, last_choice = last_choice})
      if is_warm and place.id == preferred then best = warm[#warm] end
    end
  end
  for _, one in ipairs(best and {} or fastest_of(warm[1] and warm or cold)) do
    if not best or comes_first(one, best) then best = one end
  end
  if not best then return nil end
  choices = choices + 1
  best.place.last_choice, best.place.replica.last_choice, best.place.chosen_at = choices, choices, core.now().sec
  return best.place
end
