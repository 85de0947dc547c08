-- What each model is doing, for the page. This asks no replica, so looking neither loads a model nor keeps one loaded.

local fleet = require("fleet")
local waiting = require("waiting")
local watch = require("watch")

-- A model is in the first of these that any of its replicas is in.
local RANKS = {loaded = 1, loading = 2, idle = 3, paused = 4, down = 5}
local ON_A_SHELF = {
  loaded = {"loaded"}, loading = {"loading"}, unloaded = {"idle"}, leaving = {"idle"},
  failed = {"down", "failed"}, frozen = {"down", "frozen"},
}

-- Gives nil for a replica that passes its health checks, and otherwise the HTTP status of the last one, or 0.
local function failed_check(replica)
  local stats = watch.health(replica)
  if not stats.status:find("^DOWN") then return nil end
  local code = tonumber(stats.check_code) or 0
  -- There is no code while the next check runs.
  if code > 0 or not (stats.check_status or ""):find("L7STS") then replica.last_code = code end
  return replica.last_code or 0
end

-- Gives the state, and a word for its cause where that helps.
local function state_of(txn, place)
  local replica = place.replica
  local code = failed_check(replica)
  if not replica.was_asked then return "loading" end
  if place.paused then return "paused", "pause" end
  if replica.answers and not place.model then return "down", "other" end
  if replica.answers and replica.report.has_fault then return "down", "fault" end
  if code == 503 then return "loading" end
  if replica.answers and replica.report.drains then return "paused", "drain" end
  if code or not watch.usable(place) and not replica.answers then return "down", code == 401 and "key" or "silent" end
  if place.shelved and not (replica.answers and replica.report.models) then return "idle", "unheard" end
  if not place.shelved and txn:get_var(place.sleeps) == 1 then return "idle" end
  return table.unpack(ON_A_SHELF[place.model and place.model.state] or {"loaded"})
end

local function json(value)
  return type(value) == "string" and '"' .. value .. '"' or tostring(value or "null")
end

-- Add fields to the text of a JSON object. Their values are numbers and our own words, which need no escapes.
local function extended(object, fields, more)
  local parts = {object:sub(1, -2)}
  for name, value in pairs(fields) do parts[#parts + 1] = '"' .. name .. '":' .. json(value) end
  parts[#parts + 1] = more
  return table.concat(parts, ",") .. "}"
end

local function describe(txn, name)
  local pool, replicas = fleet.pools[name], {}
  local model = {state = "down", busy = 0, slots = 0, context = watch.context(txn, pool) or false}
  model.queue = core.backends[name]:get_stats().qcur + waiting.held(pool)
  for index, place in ipairs(pool.places) do
    local state, cause = state_of(txn, place)
    local requests = select(2, watch.usable(place))
    if RANKS[state] < RANKS[model.state] then model.state = state end
    -- A shelf holds a request until its model has loaded.
    local counter = (state == "idle" or state == "loading") and "queue" or "busy"
    model[counter] = model[counter] + requests
    if RANKS[state] < RANKS.paused then model.slots = model.slots + (place.slots or place.planned_slots) end
    replicas[index] = extended(place.about, {
      state = state, cause = cause or false,
      paused_until = place.paused and tonumber(place.replica.report.ends or "") or false,
    })
  end
  return extended(pool.about, model, '"replicas":[' .. table.concat(replicas, ",") .. "]")
end

core.register_fetches("overview", function(txn)
  local models, seen = {}, {}
  for _, name in ipairs(fleet.names) do
    local pool = fleet.models[name].pool
    if not seen[pool] then models[#models + 1] = describe(txn, pool) end
    seen[pool] = true
  end
  return '{"models":[' .. table.concat(models, ",") .. "]}"
end)
