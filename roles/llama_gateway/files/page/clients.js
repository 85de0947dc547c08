// Lines to copy for clients. They name the key's variable, and never hold the key.

import { base, hasKey } from "./api.js";
import { byId, write } from "./dom.js";
import { chosen } from "./models.js";

const REQUESTS = {
  chat: ["chat/completions", '"messages": [{"role": "user", "content": "Hello"}]'],
  embedding: ["embeddings", '"input": "Hello"'],
  rerank: ["rerank", '"query": "A pet", "documents": ["A cat", "A car"]'],
};
const CLIENTS = { curl, Python: python, Environment: environment };

const shellWord = (text) => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function curl(name, kind) {
  const [path, fields] = REQUESTS[kind];
  return [
    `curl ${shellWord(`${base}/${path}`)}`,
    ...(hasKey() ? ['-H "Authorization: Bearer $API_KEY"'] : []),
    `-d ${shellWord(`{"model": ${JSON.stringify(name)},\n       ${fields}}`)}`,
  ].join(" \\\n  ");
}

function python(name, kind) {
  const model = JSON.stringify(name);
  const calls = {
    chat: [
      'messages = [{"role": "user", "content": "Hello"}]',
      `reply = client.chat.completions.create(model=${model}, messages=messages)`,
      "print(reply.choices[0].message.content)",
    ],
    embedding: [`reply = client.embeddings.create(model=${model}, input="Hello")`, "print(reply.data[0].embedding)"],
    rerank: [`body = {"model": ${model}, ${REQUESTS.rerank[1]}}`, 'print(client.post("/rerank", body=body, cast_to=object))'],
  };
  return [
    ...(hasKey() ? ["import os"] : []),
    "from openai import OpenAI\n",
    `client = OpenAI(base_url=${JSON.stringify(base)}, api_key=${hasKey() ? 'os.environ["API_KEY"]' : '"none"'})`,
    ...calls[kind],
  ].join("\n");
}

function environment() {
  return `export OPENAI_BASE_URL=${shellWord(base)}\nexport OPENAI_API_KEY=${hasKey() ? '"$API_KEY"' : "none"}`;
}

let client = "curl";

export function showClients() {
  const model = chosen();
  write(byId("address"), base);
  write(byId("snippet"), model ? CLIENTS[client](model.names[0], model.kind) : "");
  byId("key-note").hidden = !hasKey();
  byId("no-key-note").hidden = hasKey();
  for (const button of byId("clients").children) button.setAttribute("aria-pressed", button.textContent === client);
}

// navigator.clipboard exists only under HTTPS and on loopback. This also works over plain HTTP on a LAN.
function copy(button) {
  getSelection().selectAllChildren(byId(button.dataset.copies));
  const isCopied = document.execCommand("copy");
  if (isCopied) getSelection().removeAllRanges();
  write(button, isCopied ? "Copied" : "Selected");
  setTimeout(() => write(button, "Copy"), 1500);
}

for (const name of Object.keys(CLIENTS)) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
  button.addEventListener("click", () => {
    client = name;
    showClients();
  });
  byId("clients").append(button);
}
for (const button of document.querySelectorAll("[data-copies]")) button.addEventListener("click", () => copy(button));
