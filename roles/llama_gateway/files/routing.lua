-- Choose a request's pool and the replica that it prefers, and list the models. HAProxy's own JSON reader cannot:
-- it gives up on deep nesting, and misreads escapes.

local fleet = require("fleet")
local read_body = require("request_body")
local conversation_keys = require("conversation")
local spare_a_swap = require("shelves")

local function replica_of_conversation(txn, body, pool)
  local keys, opening = conversation_keys(body, function(text)
    return string.format("%016x", txn.c:xxh64(pool .. text))
  end)
  if keys[1] then txn:set_var("txn.latest", keys[1]) end
  if opening then txn:set_var("txn.opening", opening) end
  for _, key in ipairs(keys) do
    local replica = txn.c:table_gpt0(key, "conversations") or 0
    if replica > 0 then return replica end
  end
end

-- Sets txn.named if the body names a model, and txn.pool if that is served.
core.register_action("route", {"http-req"}, function(txn)
  local body = read_body(txn.sf:req_body(), txn:get_var("txn.form_type"))
  if not (body and body.model) then return end
  txn:set_var("txn.named", 1)
  local model = fleet.models[body.model] or fleet.models[fleet.default]
  if not model then return end
  txn:set_var("txn.pool", model.pool)
  if #model.contexts < 2 then return end
  local replica = txn:get_var("txn.generates") and replica_of_conversation(txn, body, model.pool) or nil
  replica = spare_a_swap(model.pool, replica, #model.contexts)
  if replica then txn:set_var("txn.replica", replica) end
end)

-- The shortest context of its replicas, as their health checks last read it.
local function entry(txn, model)
  local shortest = math.huge
  for _, variable in ipairs(model.contexts) do
    shortest = math.min(shortest, tonumber(txn:get_var(variable) or "") or math.huge)
  end
  return model.entry:sub(1, -2) .. ',"context_length":' .. (shortest < math.huge and shortest or "null") .. "}"
end

core.register_fetches("models", function(txn)
  local entries = {}
  for index, name in ipairs(fleet.names) do entries[index] = entry(txn, fleet.models[name]) end
  return '{"object":"list","data":[' .. table.concat(entries, ",") .. "]}"
end)

core.register_fetches("model", function(txn)
  local model = fleet.models[txn.sc:url_dec(txn.sf:path()):match("^/v1/models/(.*)")]
  return model and entry(txn, model) or ""
end)
