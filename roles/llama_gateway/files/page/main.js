// Ask for the key if the gateway wants one, and keep the page current.

import { Refusal, hasKey, request, setKey } from "./api.js";
import { showClients } from "./clients.js";
import { byId, write, writeOrHide } from "./dom.js";
import { showModels } from "./models.js";
import { resetTrial, showTrial } from "./trial.js";

const REFRESH_MS = 1000;
const TIMEOUT_MS = 5000;
const WRONG_KEY = "The gateway does not know this key.";

let timer;
// Counts the refreshes, so that a late answer to an earlier one is dropped.
let latest = 0;

function showLink(isLive) {
  const link = byId("link");
  link.dataset.state = isLive ? "loaded" : "down";
  writeOrHide(link, isLive ? "live" : "offline");
  byId("models").classList.toggle("stale", !isLive);
}

function showTools() {
  showTrial();
  showClients();
}

function askForKey(refusal) {
  clearTimeout(timer);
  latest += 1;
  setKey("");
  resetTrial();
  showModels([]);
  showTools();
  for (const id of ["lab", "lock", "link", "trouble"]) byId(id).hidden = true;
  writeOrHide(byId("refusal"), refusal);
  byId("login").hidden = false;
  byId("key").focus();
  byId("key").select();
}

function show(models) {
  byId("login").reset();
  byId("login").hidden = byId("trouble").hidden = true;
  byId("lab").hidden = false;
  byId("lock").hidden = !hasKey();
  showLink(true);
  showModels(models);
  showTools();
}

function showTrouble(error) {
  showLink(false);
  write(byId("trouble"), error instanceof Refusal ? error.message : "The gateway does not answer. This page keeps trying.");
  byId("trouble").hidden = false;
}

async function refresh() {
  clearTimeout(timer);
  const own = (latest += 1);
  const { models, error } = await request("page/models", AbortSignal.timeout(TIMEOUT_MS))
    .then((response) => response.json())
    .catch((error) => ({ error }));
  if (own !== latest) return;
  if (error?.status === 401) return askForKey(hasKey() ? WRONG_KEY : "");
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
  return error ? showTrouble(error) : show(models);
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  const key = byId("key").value.trim();
  // No key has other characters, and a header could not hold them.
  if (!/^[!-~]{1,512}$/.test(key)) return askForKey(WRONG_KEY);
  setKey(key, byId("remember").checked);
  return refresh();
});
byId("lock").addEventListener("click", () => askForKey(""));
byId("model").addEventListener("change", showTools);
document.addEventListener("visibilitychange", () => !document.hidden && byId("login").hidden && refresh());
refresh();
