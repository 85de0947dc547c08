-- A strict reader of JSON that builds no tree. Positions are byte offsets into the text.
-- Each function returns the position after what it has read, and raises an error if that is not JSON.

local byte, find, match, sub = string.byte, string.find, string.match, string.sub
local MAX_DEPTH, WINDOW, LONGEST_NAME = 256, 65536, 4096
local PLAIN = '^[^"\\\0-\31]*()'
local QUOTE, BACKSLASH, COMMA, COLON = byte('"\\,:', 1, 4)
local OBJECT, OBJECT_END, ARRAY, ARRAY_END = byte("{}[]", 1, 4)
local ESCAPES = {['"'] = '"', ["\\"] = "\\", ["/"] = "/", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t"}

local json = {}

function json.skip_space(text, at)
  return match(text, "^[ \t\r\n]*()", at)
end
local skip_space = json.skip_space

local function skip_string(text, at)
  assert(byte(text, at) == QUOTE)
  at = at + 1
  -- HAProxy cannot interrupt a match, and one over a whole image would hold up every other request.
  local quote = assert(find(text, '"', at, true))
  while quote - at > WINDOW and match(sub(text, at, at + WINDOW - 1), PLAIN) > WINDOW do
    at = at + WINDOW
    core.yield()
  end
  while true do
    at = match(text, PLAIN, at)
    if byte(text, at) ~= BACKSLASH then
      assert(byte(text, at) == QUOTE)
      return at + 1
    end
    at = assert(match(text, "^u%x%x%x%x()", at + 1) or match(text, '^["\\/bfnrt]()', at + 1))
  end
end

local function skip_number(text, at)
  at = assert(match(text, "^-?0()", at) or match(text, "^-?%d+()", at))
  at = match(text, "^%.%d+()", at) or at
  return match(text, "^[eE][+-]?%d+()", at) or at
end

-- What stands between a valid string's quotes, with its escapes decoded. One that is too long for a name is left as it
-- is, since decoding takes many times its size.
function json.name(raw)
  if #raw > LONGEST_NAME or not find(raw, "\\", 1, true) then return raw end
  local parts, at = {}, 1
  while true do
    local escape = find(raw, "\\", at, true)
    parts[#parts + 1] = sub(raw, at, (escape or 0) - 1)
    if not escape then return table.concat(parts) end
    local high, low = match(raw, "^u([dD][89abAB]%x%x)\\u([dD][c-fC-F]%x%x)", escape + 1)
    local unit = match(raw, "^u(%x%x%x%x)", escape + 1)
    if high then
      parts[#parts + 1] = utf8.char(0x10000 + ((tonumber(high, 16) & 0x3FF) << 10) + (tonumber(low, 16) & 0x3FF))
      at = escape + 12
    elseif unit then
      parts[#parts + 1], at = utf8.char(tonumber(unit, 16)), escape + 6
    else
      parts[#parts + 1], at = ESCAPES[sub(raw, escape + 1, escape + 1)], escape + 2
    end
  end
end

local function each_item(text, at, closing, read)
  at = skip_space(text, at + 1)
  if byte(text, at) == closing then return at + 1 end
  while true do
    at = skip_space(text, read(at))
    if byte(text, at) == closing then return at + 1 end
    assert(byte(text, at) == COMMA)
    at = skip_space(text, at + 1)
  end
end

-- read(position) reads one element.
function json.array(text, at, read)
  assert(byte(text, at) == ARRAY)
  return each_item(text, at, ARRAY_END, read)
end

-- read(name, position) reads one member's value.
function json.object(text, at, read)
  assert(byte(text, at) == OBJECT)
  return each_item(text, at, OBJECT_END, function(start)
    local after = skip_string(text, start)
    local colon, name = skip_space(text, after), sub(text, start + 1, after - 2)
    assert(byte(text, colon) == COLON)
    return read(json.name(name), skip_space(text, colon + 1))
  end)
end

-- Any value. on_string(raw, name), if given, hears of each string in it, with the name of the nearest member.
function json.value(text, at, on_string, name, depth)
  local first = byte(text, at)
  if first == QUOTE then
    local after = skip_string(text, at)
    if on_string then on_string(sub(text, at + 1, after - 2), name) end
    return after
  elseif first == OBJECT or first == ARRAY then
    local deeper = (depth or 0) + 1
    assert(deeper <= MAX_DEPTH)
    if first == ARRAY then
      return json.array(text, at, function(start) return json.value(text, start, on_string, name, deeper) end)
    end
    return json.object(text, at, function(key, start) return json.value(text, start, on_string, key, deeper) end)
  end
  return match(text, "^true()", at) or match(text, "^false()", at) or match(text, "^null()", at)
    or skip_number(text, at)
end

return json
