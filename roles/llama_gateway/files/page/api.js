// Requests to the gateway, with the key.

const STORED_KEY = "gpufleet-key";

export const base = new URL("v1", location.href).href;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let key = "";

// A browser that blocks cookies refuses storage too. The key then lasts until the page is left.
function withStorage(use) {
  try {
    use();
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

withStorage(() => (key = sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY) ?? ""));

export const hasKey = () => key !== "";

export function setKey(text, isLasting = false) {
  key = text;
  withStorage(() => {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(STORED_KEY);
    if (key) (isLasting ? localStorage : sessionStorage).setItem(STORED_KEY, key);
  });
}

export async function request(path, signal, body) {
  const headers = { ...(key && { Authorization: `Bearer ${key}` }), ...(body && { "Content-Type": "application/json" }) };
  const method = body ? "POST" : "GET";
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" });
  if (response.ok) return response;
  const reply = await response.json().catch(() => null);
  throw new Refusal(response.status, reply?.error?.message ?? `The request failed with the status ${response.status}.`);
}

// Yield each event of a streamed reply. A stream that fails, or ends before it says so, throws.
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      // Earlier llama-servers send an error in a field of its own.
      const [, field, text] = line.trim().match(/^(data|error): ?(.+)/s) ?? [];
      if (text === "[DONE]") return;
      if (!field) continue;
      const event = JSON.parse(text);
      const error = field === "error" ? event : event.error;
      if (error) throw new Refusal(error.code, error.message ?? JSON.stringify(error));
      yield event;
    }
  }
  throw new TypeError("The stream ended early.");
}
