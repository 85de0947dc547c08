// The box that sends one prompt to a model, and shows the reply and its speed.

import { Refusal, events, request } from "./api.js";
import { byId, write, writeOrHide } from "./dom.js";
import { chosen, named } from "./models.js";

const SHOWN_DIMENSIONS = 8;
const KINDS = {
  chat: { run: chat, placeholder: "Ask something" },
  embedding: { run: embed, placeholder: "A text to turn into a vector" },
  rerank: { run: rerank, placeholder: "A question on the first line, and a document on each further line" },
};
const HINTS = {
  idle: "It loads first, which may unload another.",
  loading: "It is loading.",
  paused: "It is paused.",
  down: "It is down.",
};

const [result, output, reply, prompt] = ["result", "output", "reply", "prompt"].map(byId);
let running = null;

const secondsSince = (start) => (performance.now() - start) / 1000;
const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

function showFigures(speed, ...figures) {
  write(byId("speed"), speed > 0 && Number.isFinite(speed) ? `${speed.toFixed(1)} tokens/s` : "");
  write(byId("figures"), figures.filter(Boolean).join(" · "));
}

// Follow the text as it grows, unless the reader has scrolled up.
function append(element, text) {
  const isAtEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 24;
  element.append(text);
  if (isAtEnd) output.scrollTop = output.scrollHeight;
}

async function chat({ name, signal, started }, text) {
  const body = { model: name, messages: [{ role: "user", content: text }], stream: true, timings_per_token: true };
  let first, wait, timings, ending;
  let pieces = 0;
  for await (const event of events(await request("v1/chat/completions", signal, body))) {
    const { delta, finish_reason: reason } = event.choices?.[0] ?? {};
    timings = event.timings ?? timings;
    ending = reason ?? ending;
    if (delta?.reasoning_content) {
      byId("thinking").hidden = false;
      append(byId("reasoning"), delta.reasoning_content);
    }
    if (delta?.content) {
      if (!reply.firstChild) byId("thinking").open = false;
      append(reply, delta.content);
    }
    if (delta?.content || delta?.reasoning_content) {
      pieces += 1;
      first ??= performance.now();
      wait ??= secondsSince(started);
      result.dataset.state = "streaming";
      write(byId("progress"), "");
    }
    if (!pieces) continue;
    // The server's own figures are exact, since a piece may hold several tokens. One token alone has no speed.
    const tokens = timings?.predicted_n ?? pieces;
    const speed = tokens > 1 && (timings?.predicted_per_second ?? (pieces - 1) / secondsSince(first));
    showFigures(speed, counted(tokens, "token"), `first after ${wait.toFixed(2)} s`);
  }
  if (ending === "length") return "It reached the limit of its context or its length.";
  return reply.firstChild ? "" : "The model gave no answer.";
}

async function embed({ name, signal, started }, text) {
  const { data, usage } = await (await request("v1/embeddings", signal, { model: name, input: text })).json();
  const vector = data[0].embedding;
  const shown = vector.slice(0, SHOWN_DIMENSIONS).map((value) => Number(value).toFixed(4));
  write(reply, `[${shown.join(", ")}${vector.length > shown.length ? ", …" : ""}]`);
  showWholeRequest(started, usage, counted(vector.length, "dimension"));
}

async function rerank({ name, signal, started }, text) {
  const [query, ...documents] = text.split("\n").filter((line) => line.trim());
  if (!documents.length) throw new Refusal(400, "Write a question on the first line, and a document on each further line.");
  const { results, usage } = await (await request("v1/rerank", signal, { model: name, query, documents })).json();
  results.sort((one, other) => other.relevance_score - one.relevance_score);
  write(reply, results.map((one) => `${one.relevance_score.toFixed(3)}  ${documents[one.index]}`).join("\n"));
  showWholeRequest(started, usage, counted(documents.length, "document"));
}

// These replies have no timings, and the request's time may include a load and the queue. So it is given as it is.
function showWholeRequest(started, usage, what) {
  const tokens = usage?.prompt_tokens;
  showFigures(0, what, tokens && counted(tokens, "token"), `${secondsSince(started).toFixed(2)} s`);
}

function showWait() {
  if (!running || result.dataset.state !== "waiting") return;
  const model = named(running.name);
  const isLoading = ["idle", "loading"].includes(model?.state);
  const what = isLoading ? "Loading the model" : model?.queue ? "Waiting in the queue" : "Waiting for the model";
  write(byId("progress"), `${what}…`);
  showFigures(0, `${Math.floor(secondsSince(running.started))} s`);
}

function clear() {
  for (const id of ["reply", "reasoning", "speed", "figures", "progress"]) byId(id).replaceChildren();
  writeOrHide(byId("error"), "");
  Object.assign(byId("thinking"), { hidden: true, open: true });
}

function setRunning(trial) {
  const buttons = [byId("send"), byId("stop")];
  const hadFocus = buttons.includes(document.activeElement);
  running = trial;
  [buttons[0].hidden, buttons[1].hidden] = [Boolean(trial), !trial];
  if (hadFocus) buttons[trial ? 1 : 0].focus({ preventScroll: true });
}

async function send() {
  const [model, control] = [chosen(), new AbortController()];
  clear();
  setRunning({ name: model.names[0], control, signal: control.signal, started: performance.now() });
  Object.assign(result.dataset, { state: "waiting", kind: model.kind });
  result.hidden = false;
  showWait();
  result.scrollIntoView({ block: "nearest" });
  try {
    write(byId("progress"), (await KINDS[model.kind].run(running, prompt.value)) ?? "");
    if (result.dataset.state === "waiting" && model.kind === "chat") showFigures(0);
    result.dataset.state = "done";
  } catch (error) {
    const isStopped = control.signal.aborted;
    const message = error instanceof Refusal ? error.message : "The reply broke off before its end.";
    if (result.dataset.state === "waiting") showFigures(0);
    write(byId("progress"), isStopped ? "Stopped." : "");
    writeOrHide(byId("error"), isStopped ? "" : message);
    result.dataset.state = isStopped ? "stopped" : "failed";
  } finally {
    // After an error in a stream, this frees the model's slot.
    control.abort();
    setRunning(null);
  }
}

export function showTrial() {
  const model = chosen();
  prompt.placeholder = KINDS[model?.kind]?.placeholder ?? "";
  write(byId("hint"), running ? "" : (HINTS[model?.state] ?? ""));
  showWait();
}

export function resetTrial() {
  running?.control.abort();
  clear();
  prompt.value = "";
  result.hidden = true;
}

byId("trial").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!running) send();
});
byId("stop").addEventListener("click", () => running?.control.abort());
prompt.addEventListener("keydown", (event) => {
  // A phone has no Shift+Enter, and a list of documents needs its lines.
  const needsLines = event.shiftKey || chosen()?.kind === "rerank" || matchMedia("(pointer: coarse)").matches;
  if (event.key !== "Enter" || event.isComposing || (needsLines && !event.ctrlKey && !event.metaKey)) return;
  event.preventDefault();
  byId("trial").requestSubmit();
});
