-- The keys under which a conversation's replica is remembered. A later turn finds the key of an earlier one,
-- because it starts with the same text.

local RECENT_MESSAGES, RECENT_BLOCKS = 32, 1024
local BLOCK, WINDOW = 16, 256
local FROM_CLIENT = {system = true, developer = true, user = true}

-- A key for each message, which covers all before it. The first ends where the model first replies, since many
-- conversations may share a system prompt and other instructions.
local function of_messages(body, hash)
  local key, keys, replied = hash(body.system or ""), {}, false
  for _, message in ipairs(body.messages) do
    key = hash(key .. message.text)
    replied = replied or not FROM_CLIENT[message.role]
    keys[replied and #keys + 1 or 1] = key
  end
  local newest_first = {}
  for index = #keys, math.max(2, #keys - RECENT_MESSAGES), -1 do newest_first[#newest_first + 1] = keys[index] end
  newest_first[#newest_first + 1] = keys[1]
  return newest_first, keys[1]
end

-- A plain prompt has no turns, so its keys end at fixed lengths.
local function of_prompt(prompt, hash)
  local keys, last = {}, #prompt - #prompt % BLOCK
  for length = last, math.max(BLOCK, last - BLOCK * RECENT_BLOCKS), -BLOCK do
    keys[#keys + 1] = hash(length .. prompt:sub(1, BLOCK) .. prompt:sub(math.max(1, length - WINDOW), length))
  end
  return keys
end

-- The keys to look for, newest first, and the key of the conversation's opening if it has one.
return function(body, hash)
  if body.messages then return of_messages(body, hash) end
  return of_prompt(body.prompt or "", hash)
end
