-- Write a model's name into a request's body, for a shelf's router, which knows no default and no other spelling.

local Renaming = {id = "gpufleet renaming", flags = filter.FLT_CFG_FL_HTX}

function Renaming:new() return setmetatable({}, {__index = Renaming}) end

function Renaming:http_headers(_, message)
  if not message:is_resp() then filter.register_data_filter(self, message.channel) end
end

-- The frontend has waited for the whole body, so the first call has all of it.
function Renaming:http_payload(txn, message)
  if self.is_done then return end
  self.is_done = true
  local at, length = txn:get_var("txn.edit_at"), txn:get_var("txn.edit_length")
  message:insert(txn:get_var("txn.edit_text"), at + length)
  if length > 0 then message:remove(at, length) end
end

core.register_filter("rename", Renaming, function(class) return class end)
