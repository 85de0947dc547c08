// The one way in which text gets onto the page.

export const byId = (id) => document.getElementById(id);

// Text that has not changed is left alone, so that a selection in it outlives a refresh.
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function writeOrHide(element, text) {
  write(element, text);
  element.hidden = !text;
}
