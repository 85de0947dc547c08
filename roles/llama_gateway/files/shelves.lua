-- Let the models of a shelf take turns. llama-server's router unloads a model only while no request is running on it,
-- which never happens to one in constant use. So when that has had its turn and another waits, it gets no new requests.

local TURN_SECONDS = 15
-- A model that has room begins to load well within this time.
local WAITING_SECONDS = 2

-- Gives the places of a replica that have to give way, as the keys of a table.
return function(replica, usable)
  local now, busy, someone_waits = core.now().sec, {}, false
  for _, place in ipairs(replica.places) do
    local state = place.shelved and place.model and place.model.state
    local is_asked = state and select(2, usable(place)) > 0
    if state ~= place.state and (state == "loading" or state == "loaded") then replica.swapped = now end
    place.state = state
    place.waits_since = is_asked and (state == "unloaded" or state == "failed") and (place.waits_since or now)
    someone_waits = someone_waits or (place.waits_since and now - place.waits_since >= WAITING_SECONDS)
    -- It stays closed when its last reply ends, until the router has used that moment.
    busy[place] = state == "loaded" and (is_asked or not place.open) or nil
  end
  return someone_waits and now - (replica.swapped or 0) >= TURN_SECONDS and busy or {}
end
