-- Ask each replica's status port what it serves, and open or close it to each pool by the answer.
-- A "place" is one replica in one pool.

local fleet = require("fleet")
local must_yield = require("shelves")

-- How long requests wait for a replica that has gone without notice, as after a crash.
local GRACE_SECONDS = 30
local POLL_MS, TIMEOUT_SECONDS = 250, 3

local watch = {}

local function now() return core.now().sec end

local function server_of(member) return core.backends[member.backend].servers[member.server] end

function watch.is_stopping() return tonumber(core.get_info().Stopping) == 1 end

-- Whether a place can be sent a request now, and how many it has.
function watch.usable(place)
  local stats = server_of(place):get_stats()
  return place.open and stats.status:find("^UP") ~= nil, stats.scur
end

function watch.health(replica) return server_of(replica.checked[1]):get_stats() end

-- The shortest context of a pool's replicas, as their health checks or their status ports last gave it.
function watch.context(txn, pool)
  local shortest = math.huge
  for _, place in ipairs(pool.places) do
    local checked = not place.shelved and tonumber(txn:get_var(place.context) or "")
    place.last_context = checked or place.model and place.model.context or place.last_context
    shortest = math.min(shortest, place.last_context or math.huge)
  end
  return shortest < math.huge and shortest or nil
end

-- The inventory's word holds where the status port has never answered, or is an earlier release's and lists no models.
function watch.serves(place, digest)
  local models = place.replica.report.models
  return not models or models[digest] ~= nil
end

local function read_report(text, port)
  local line = text:match("^[^\n]*")
  local report = {drains = line:find("drain") ~= nil, paused = line:find("paused") ~= nil}
  report.process, report.ends = text:match("\nprocess (%S+)"), text:match("\nuntil (%w+)")
  report.has_fault, report.models = text:find("\nfault\n") ~= nil, report.process and {}
  -- An instance that has moved to another port may have kept its status port.
  if tonumber(text:match("\nprocess %S+ (%d+)") or "") ~= port then return report end
  for digest, state, slots, context, speed in text:gmatch("\nmodel (%x+) (%a+) (%S+) (%S+) (%S+)") do
    report.models[digest] = {
      state = state, slots = tonumber(slots), context = tonumber(context), speed = tonumber(speed),
    }
  end
  return report
end

local function ask(replica)
  local socket = core.tcp()
  socket:settimeout(TIMEOUT_SECONDS)
  local text = socket:connect(replica.address) and socket:receive("*a")
  socket:close()
  return text and text:find("^%a") and read_report(text, replica.port) or nil
end

-- What a place's replica says of the pool's model, or nil unless it has every name that is still served anywhere.
local function model_at(place)
  local models, found = place.replica.report.models, nil
  if not models then return {state = "loaded"} end
  for _, digest in ipairs(place.pool.digests) do
    found = found or models[digest]
    for _, other in ipairs(models[digest] and {} or place.pool.places) do
      if other.replica.answers and (other.replica.report.models or {})[digest] then return nil end
    end
  end
  return found
end

-- Until when requests may wait for a place. A drain is a promise to return, but a pause or a fault is none.
local function expected(place, was_paused)
  local replica, earlier = place.replica, place.expected
  local report, soon = replica.report, now() + GRACE_SECONDS
  if place.paused then return 0 end
  if was_paused or watch.usable(place) then return soon end
  if not (replica.answers and place.model) then return earlier end
  if report.has_fault then return math.min(earlier, soon) end
  if not place.open then return now() + fleet.queue_timeout end
  local is_loading = tonumber(watch.health(replica).check_code) == 503
  return (is_loading or replica.is_new) and math.max(earlier, soon) or earlier
end

local function set_open(place, open)
  local server = server_of(place)
  if open ~= place.open then
    if open then server:set_ready() else server:set_drain() end
    place.open = open
  end
  local slots = place.model and place.model.slots or place.planned_slots
  if slots ~= place.slots then server:set_weight(tostring(slots)) end
  place.slots = slots
  -- HAProxy looks at a queue when a request ends or a limit is set, but not when a server's state changes.
  server:set_maxconn(slots)
  server_of({backend = place.backend, server = "waiting"}):set_maxconn(fleet.connections)
end

local function follow(replica)
  local report = replica.report
  for _, place in ipairs(replica.places) do place.model = model_at(place) end
  local yielding = must_yield(replica, watch.usable)
  for _, place in ipairs(replica.places) do
    local state, was_paused = place.model and place.model.state, place.paused
    local is_away = not state or state == "leaving" or state == "frozen" or yielding[place]
    set_open(place, not (report.drains or is_away))
    place.paused = replica.answers and report.paused and place.model ~= nil
    place.expected = expected(place, was_paused)
  end
end

local function poll(replica)
  local report = ask(replica)
  replica.is_new = report and report.process ~= replica.report.process
  -- The health checks may not have noticed a quick restart, and the new process may have another key.
  for _, member in ipairs(replica.is_new and replica.was_heard and replica.checked or {}) do
    server_of(member):check_force_down()
  end
  replica.answers, replica.report = report ~= nil, report or replica.report
  replica.was_heard, replica.was_asked = replica.was_heard or replica.answers, true
end

local function keep_watch(replica)
  -- The previous process has saved this, which holds until the status port answers.
  replica.report.drains = server_of(replica.places[1]):get_stats().status:find("^DRAIN") ~= nil
  for _, place in ipairs(replica.report.drains and replica.places or {}) do place.expected = now() + GRACE_SECONDS end
  while not watch.is_stopping() do
    poll(replica)
    follow(replica)
    core.msleep(POLL_MS)
  end
  -- After a reload, the queued requests go to the new process, by way of the waiting room.
  while true do
    for _, place in ipairs(replica.places) do set_open(place, false) end
    core.msleep(POLL_MS)
  end
end

local function state_of(replica)
  local report, serves = replica.report, false
  for _, place in ipairs(replica.places) do serves = serves or place.model ~= nil end
  if not replica.was_asked then return "unasked" end
  if not replica.answers then return "silent" end
  return not serves and "other" or report.paused and "paused" or report.drains and "draining" or "ready"
end

for _, pool in pairs(fleet.pools) do
  for _, place in ipairs(pool.places) do
    place.pool, place.replica, place.expected = pool, fleet.replicas[place.name], 0
    place.replica.report, place.replica.places = {}, place.replica.places or {}
    table.insert(place.replica.places, place)
  end
end

for _, replica in pairs(fleet.replicas) do
  core.register_task(function()
    while true do
      core.Alert(select(2, pcall(keep_watch, replica)))
      core.sleep(1)
    end
  end)
end

core.register_cli({"show", "replicas"}, "show replicas : what each replica's status port last said", function(applet)
  for name, replica in pairs(fleet.replicas) do applet:send(name .. " " .. state_of(replica) .. "\n") end
end)

return watch
