// What the reader has chosen lies in the address after "#", so that reload, Back and a pasted link show the same view.

/** An empty text or list removes the key. */
export type Choices = Record<string, string | string[]>;

const current = () => new URLSearchParams(location.hash.slice(1));

export const chosen = (key: string): string => current().get(key) ?? "";
export const allChosen = (key: string): string[] => current().getAll(key);

/** The address of a view with these choices, on top of `kept`: by default, all the current ones. */
export function addressWith(choices: Choices, kept = current()): string {
  for (const [key, values] of Object.entries(choices)) {
    kept.delete(key);
    for (const value of [values].flat()) if (value) kept.append(key, value);
  }
  return `#${kept.toString()}`;
}

/** Notes what a control has already done. Typing takes `replace`, so that Back does not undo each letter. */
export function remember(choices: Choices, how: "push" | "replace" = "push") {
  const address = addressWith(choices);
  if (address === (location.hash || "#")) return;
  if (how === "push") history.pushState(null, "", address);
  else history.replaceState(null, "", address);
}

/** Calls `restore` now, and after Back, Forward or a link, for as long as the element is on the page. */
export function followAddress(element: Element, restore: () => void) {
  const listener = () => {
    if (element.isConnected) restore();
    else removeEventListener("hashchange", listener);
  };
  addEventListener("hashchange", listener);
  restore();
}
