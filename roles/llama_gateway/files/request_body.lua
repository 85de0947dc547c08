-- What routing needs of a request's body: its model, the text of its conversation, and the edit that would name
-- another model: how many bytes go at which offset, and the text around the name that takes their place.

local json = require("json_reader")

-- The members of cache_control, and a part's type, come and go between turns without changing the prompt.
local NOT_PROMPT = {type = true, ttl = true, role = true}
-- Claude Code starts its system prompt with a line that differs in each request. llama-server ignores the difference.
local BILLING = "^x%-anthropic%-billing%-header:"
-- Each message and each string that is kept takes far more memory than a tiny one does in the body. A conversation is
-- known well enough by this many.
local MOST_PIECES = 20000

local function read_message(text, at, body)
  local parts, role = {}, nil
  local after = json.value(text, at, function(raw, name)
    if name == "role" then role = role or raw end
    if body.room > 0 and not (NOT_PROMPT[name] or raw:find(BILLING)) then
      parts[#parts + 1], body.room = raw, body.room - 1
    end
  end)
  body.room = body.room - 1
  return after, {text = table.concat(parts), role = role}
end

local function read_json(text)
  assert(utf8.len(text))
  local body = {room = MOST_PIECES}
  local start = json.skip_space(text, text:match("^\239\187\191()") or 1)
  body.edit = {at = start, length = 0, before = '"model":', after = "", is_json = true}
  local after = json.object(text, start, function(name, at)
    body.edit.after = body.edit.length == 0 and "," or ""
    local first, stop, message = text:sub(at, at), nil, nil
    if name == "model" then
      stop = json.value(text, at)
      body.model = first == '"' and json.name(text:sub(at + 1, stop - 2)) or nil
      body.edit = {at = at - 1, length = stop - at, before = "", after = "", is_json = true}
    elseif (name == "messages" or name == "input") and first == "[" then
      body.messages = {}
      stop = json.array(text, at, function(item)
        if body.room <= 0 then return json.value(text, item) end
        item, body.messages[#body.messages + 1] = read_message(text, item, body)
        return item
      end)
    elseif name == "input" then
      stop, message = read_message(text, at, body)
      body.messages = {message}
    elseif name == "system" or name == "instructions" or name == "prompt" then
      stop, message = read_message(text, at, body)
      body[name == "prompt" and "prompt" or "system"] = message.text
    else
      stop = json.value(text, at)
    end
    return stop
  end)
  assert(json.skip_space(text, after) == #text + 1)
  return body
end

-- multipart/form-data, as audio is sent. A form that names two models is refused.
local function read_form(text, content_type)
  local boundary = content_type:match('boundary="([^"]+)"') or assert(content_type:match("boundary=([^;%s]+)"))
  local delimiter, body = "\r\n--" .. boundary, {}
  local at = select(2, assert(text:find("--" .. boundary, 1, true)))
  local header = '\r\nContent-Disposition: form-data; name="model"\r\n\r\n'
  body.edit = {at = at, length = 0, before = header, after = delimiter}
  while text:sub(at + 1, at + 2) ~= "--" do
    local headers_end, content = assert(text:find("\r\n\r\n", at, true))
    local stop, following = assert(text:find(delimiter, content + 1, true))
    local name = text:sub(at, headers_end):lower():match('\ncontent%-disposition:%s*form%-data;%s*name="?([^";\r]*)')
    if name == "model" then
      assert(not body.model)
      body.model = text:sub(content + 1, stop - 1)
      body.edit = {at = content, length = #body.model, before = "", after = ""}
    end
    at = following
  end
  return body
end

-- Gives nil for a body that cannot be read.
return function(text, form_type)
  local readable, body = pcall(form_type and read_form or read_json, text, form_type)
  return readable and body or nil
end
