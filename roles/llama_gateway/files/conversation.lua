-- The keys under which a conversation's replica is remembered. A later turn finds the key of an earlier one,
-- because it starts with the same text.

local RECENT_MESSAGES, RECENT_BLOCKS = 32, 256
local BLOCK, WINDOW, SHORTEST = 64, 256, 8

-- A key for each message, which covers all before it. None ends in the system prompt, since many may share that.
local function of_messages(body, hash)
  local key, keys, begun = hash(body.system or ""), {}, false
  for _, message in ipairs(body.messages) do
    key = hash(key .. message.text)
    begun = begun or not (message.role == "system" or message.role == "developer")
    if begun then keys[#keys + 1] = key end
  end
  local newest_first = {}
  for index = #keys, math.max(2, #keys - RECENT_MESSAGES), -1 do newest_first[#newest_first + 1] = keys[index] end
  newest_first[#newest_first + 1] = keys[1]
  return newest_first, keys[1]
end

-- A plain prompt has no turns, so its keys end at fixed lengths.
local function of_prompt(prompt, hash)
  local keys, length = {}, BLOCK * math.max(1, #prompt // BLOCK)
  while length >= SHORTEST and #keys < RECENT_BLOCKS do
    if length <= #prompt then
      local start, ending = prompt:sub(1, math.min(length, BLOCK)), prompt:sub(math.max(1, length - WINDOW), length)
      keys[#keys + 1] = hash(length .. start .. ending)
    end
    length = length > BLOCK and length - BLOCK or length // 2
  end
  return keys
end

-- The keys to look for, newest first, and the key of the conversation's first message if it has one.
return function(body, hash)
  if body.messages then return of_messages(body, hash) end
  return of_prompt(body.prompt or "", hash)
end
