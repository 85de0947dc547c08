-- Hold a request while no replica can take its model, and one is about to.

local fleet = require("fleet")
local watch = require("watch")

local LOOK_MS = 100

local waiting = {}

function waiting.is_served(model)
  for _, place in ipairs(fleet.pools[model.pool].places) do
    if watch.serves(place, model.digest) and watch.usable(place) then return true end
  end
  return false
end

-- Until when a replica is expected back, and of those that are paused, the one whose pause ends first.
local function outlook(pool, now)
  local expected, paused = 0, nil
  local function ends(place) return tonumber(place.replica.report.ends or "") or math.huge end
  for _, place in ipairs(pool.places) do
    expected = math.max(expected, place.replica.was_asked and place.expected or now + 1)
    if place.paused and not (paused and ends(paused) <= ends(place)) then paused = place end
  end
  return expected, paused
end

local function say_until_when(txn, ends, now)
  local time = tonumber(ends or "")
  local text = time and os.date("until %Y-%m-%d %H:%M:%S %Z", time) or ends and "until it is resumed" or "for now"
  txn:set_var("txn.until", text)
  txn:set_var("txn.retry", time and math.max(time - now, 1) or 60)
end

-- Each request signs in at every look, since nothing tells a script that its client has left.
local function count(held, now)
  local present = 0
  for request, seen in pairs(held) do
    if now - seen > 1 then held[request] = nil else present = present + 1 end
  end
  return present
end

function waiting.held(pool) return count(pool.held or {}, core.now().sec) end

-- Leaves txn.refusal unset if the request can go on.
core.register_action("hold", {"http-req"}, function(txn)
  local model = fleet.models[txn:get_var("txn.model")]
  local pool, request = fleet.pools[model.pool], {}
  local deadline = txn:get_var("txn.arrived") + fleet.queue_timeout
  pool.held = pool.held or {}
  txn:set_var("txn.refusal", "nobody")
  -- What the process before a reload knew, and this one cannot learn from a replica that is away.
  local inherited = txn:get_var("txn.expected") or 0
  while not waiting.is_served(model) do
    local now = core.now().sec
    local expected, paused = outlook(pool, now)
    if watch.is_stopping() then
      txn:set_var("txn.expected", math.max(expected, inherited))
      break
    end
    local is_expected = expected > now or (inherited > now and not paused)
    if paused and not is_expected then
      txn:set_var("txn.refusal", "paused")
      say_until_when(txn, paused.replica.report.ends, now)
    elseif is_expected and not pool.held[request] and count(pool.held, now) >= pool.queue_limit then
      txn:set_var("txn.refusal", "full")
      return
    end
    pool.held[request] = is_expected and now < deadline and now or nil
    if not pool.held[request] then return end
    core.msleep(LOOK_MS)
  end
  pool.held[request] = nil
  txn:unset_var("txn.refusal")
end)

return waiting
