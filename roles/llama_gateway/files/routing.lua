-- Find a request's model and its replica, and list the models. HAProxy's own JSON reader cannot read a body:
-- it gives up on deep nesting, and misreads escapes.

local fleet = require("fleet")
local read_body = require("request_body")
local conversation_keys = require("conversation")
local choose = require("balancing")
local waiting = require("waiting")
local watch = require("watch")

-- HAProxy 2.4 has no filters.
local can_rename = core.register_filter and require("renaming")

-- Ollama's clients add and drop the tag :latest freely.
local function named(name)
  return name ~= "" and name and (fleet.models[name] or fleet.models[name:match("^(.*):latest$") or name .. ":latest"])
end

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

local function route_body(txn)
  local body = read_body(txn.sf:req_body(), txn:get_var("txn.form_type"))
  local model = body and (named(body.model) or named(fleet.default))
  if not model then return nil, body and body.model end
  local pool = fleet.pools[model.pool]
  if can_rename and pool.is_shelved and body.model ~= model.name then
    local edit = body.edit
    local text = edit.before .. (edit.is_json and model.json or model.name) .. edit.after
    txn:set_var("txn.edit_at", edit.at)
    txn:set_var("txn.edit_length", edit.length)
    txn:set_var("txn.edit_text", text)
    txn:set_var("txn.new_size", txn.f:req_body_len() + #text - edit.length)
  elseif pool.places[2] and txn:get_var("txn.generates") then
    txn:set_var("txn.replica", replica_of_conversation(txn, body, model.pool) or 0)
  end
  return model
end

local function route_query(txn)
  local given = txn.f:url_param("model")
  local name = given and txn.sc:url_dec(given, true)
  local only = not name and not fleet.names[2] and fleet.models[fleet.names[1]]
  local model = named(name) or named(fleet.default) or only
  if model then txn:set_var("txn.query", "model=" .. model.quoted) end
  return model, name
end

-- Sets txn.model, or else txn.unknown if the request names one that is not served.
core.register_action("route", {"http-req"}, function(txn)
  local model, name = (txn.sf:method() == "GET" and route_query or route_body)(txn)
  if model then txn:set_var("txn.model", model.name) elseif name then txn:set_var("txn.unknown", 1) end
end)

-- A request that a relay has turned back still holds its slot there. It would wait for itself in the pool's queue.
local function way_around_the_queue(txn, pool)
  local relay, is_question = txn.f:req_fhdr("x-gpufleet-relay"), txn.sf:method() == "GET"
  for _, place in ipairs(pool.places) do
    if (is_question or relay) and watch.usable(place) then
      if is_question and place.model.state == "loaded" then
        txn:set_var("txn.shelved", place.shelved or "")
        return place.direct
      end
      if relay and relay == place.relay then return relay end
    end
  end
end

-- Sets txn.pool, and in it either txn.waits or any txn.replica.
core.register_action("choose", {"http-req"}, function(txn)
  local model = fleet.models[txn:get_var("txn.model")]
  local pool, backend = fleet.pools[model.pool], nil
  if txn:get_var("txn.edit_text") then
    backend = "rename"
  elseif watch.is_stopping() or not waiting.is_served(model) then
    txn:set_var("txn.waits", 1)
    txn:set_var("txn.replica", 0)
  else
    backend = way_around_the_queue(txn, pool)
    local place = not backend and pool.places[2] and choose(pool, txn:get_var("txn.replica"))
    txn:set_var("txn.replica", place and place.id or 0)
  end
  txn:set_var("txn.pool", backend or model.pool)
end)

local function entry(txn, model)
  return model.entry:sub(1, -2) .. ',"context_length":' .. (watch.context(txn, fleet.pools[model.pool]) or "null") .. "}"
end

core.register_fetches("models", function(txn)
  local entries = {}
  for index, name in ipairs(fleet.names) do entries[index] = entry(txn, fleet.models[name]) end
  return '{"object":"list","data":[' .. table.concat(entries, ",") .. "]}"
end)

core.register_fetches("model", function(txn)
  local model = named(txn.sc:url_dec(txn.sf:path()):match("^/v1/models/(.*)"))
  return model and entry(txn, model) or ""
end)
