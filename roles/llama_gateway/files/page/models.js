// The list of models, and the choice of one.

import { byId, write, writeOrHide } from "./dom.js";

const STATES = ["loaded", "loading", "idle", "paused", "down"];
const CAUSES = {
  drain: "takes no new requests while its cards cool down or it is changed",
  failed: "failed to load, and tries again at the next request",
  fault: "has lost a remote card, or failed to load",
  frozen: "has stopped answering",
  key: "does not have the inventory's key yet",
  other: "serves another model on its port",
  silent: "does not answer",
  unheard: "does not tell what it has loaded",
};

const list = byId("models");
const choice = byId("model");
let models = [];

export const named = (name) => models.find((model) => model.names[0] === name);
export const chosen = () => named(choice.value);

function pauseEnd(seconds) {
  if (!seconds) return "is paused until it is resumed";
  const end = new Date(seconds * 1000);
  const day = end.toDateString() === new Date().toDateString() ? {} : { dateStyle: "medium" };
  return `is paused until ${end.toLocaleString([], { ...day, timeStyle: "short" })}`;
}

function notes(model) {
  const aliases = model.names.length > 1 ? [`Also called ${model.names.slice(1).join(", ")}.`] : [];
  if (!model.replicas.length) return [...aliases, "The gateway cannot resolve its host's name."];
  const troubled = model.replicas.filter((replica) => replica.cause);
  const says = (replica) => (replica.cause === "pause" ? pauseEnd(replica.paused_until) : CAUSES[replica.cause]);
  const who = (replica) => (model.replicas.length > 1 ? `${replica.instance} on ${replica.host}` : "It");
  return [...aliases, ...troubled.map((replica) => `${who(replica)} ${says(replica)}.`)];
}

function fill(row, model) {
  const part = (selector) => row.querySelector(selector);
  const { context } = model;
  row.dataset.state = model.state;
  write(part(".name"), model.names[0]);
  writeOrHide(part(".kind"), model.kind === "chat" ? "" : model.kind);
  write(part(".state"), model.state);
  write(part(".hosts span"), [...new Set(model.replicas.map((replica) => replica.host))].join(", ") || "–");
  write(part(".context span"), !context ? "–" : context % 1024 ? context.toLocaleString() : `${context / 1024}k`);
  write(part(".busy span"), model.slots ? `${model.busy} of ${model.slots}` : String(model.busy || "–"));
  write(part(".queue span"), String(model.queue));
  part(".queue").classList.toggle("waits", model.queue > 0);
  writeOrHide(part(".notes"), notes(model).join("\n"));
}

function newRow(name) {
  const row = byId("row").content.firstElementChild.cloneNode(true);
  row.dataset.model = name;
  row.firstElementChild.addEventListener("click", () => {
    choice.value = name;
    choice.dispatchEvent(new Event("change"));
    byId("trial").scrollIntoView({ block: "nearest" });
  });
  return row;
}

function markChosen() {
  for (const row of list.children) row.firstElementChild.setAttribute("aria-pressed", row.dataset.model === choice.value);
}

// At first, choose one that can chat at once, so that a first try unloads nothing.
function likeliest() {
  const rank = (model) => STATES.indexOf(model.state) + (model.kind === "chat" ? 0 : STATES.length);
  return [...models].sort((one, other) => rank(one) - rank(other))[0];
}

export function showModels(latest) {
  const names = latest.map((model) => model.names[0]);
  const isNew = names.join("\n") !== models.map((model) => model.names[0]).join("\n");
  models = latest;
  // Rows are kept otherwise, since new ones would lose the focus and close an open menu.
  if (isNew) {
    const kept = chosen() ?? likeliest();
    list.replaceChildren(...names.map(newRow));
    choice.replaceChildren(...names.map((name) => new Option(name, name)));
    choice.value = kept?.names[0];
    markChosen();
  }
  models.forEach((model, index) => fill(list.children[index], model));
  const counts = STATES.map((state) => [models.filter((model) => model.state === state).length, state]);
  write(byId("tally"), counts.filter(([count]) => count).map((pair) => pair.join(" ")).join(" · ") || "none yet");
  byId("tools").hidden = !models.length;
}

choice.addEventListener("change", markChosen);
