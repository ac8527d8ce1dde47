// Strings become text nodes here, and nothing else builds elements, so no name can turn into markup.

export type Child = Node | string;

export function html<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className = "", ...children: Child[]) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function svg(tag: string, attributes: Record<string, string | number>, ...children: Child[]): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

export function button(label: string, onClick: (event: MouseEvent) => void): HTMLButtonElement {
  const element = html("button", "", label);
  element.addEventListener("click", onClick);
  return element;
}

/** The address is one within the page. */
export function link(address: string, ...children: Child[]): HTMLAnchorElement {
  return Object.assign(html("a", "", ...children), { href: address });
}

export function searchBox(label: string, onInput: (text: string) => void): HTMLInputElement {
  const element = html("input");
  Object.assign(element, { type: "search", placeholder: label, ariaLabel: label, spellcheck: false });
  element.addEventListener("input", () => {
    onInput(element.value.trim());
  });
  return element;
}

export function legend(entries: [swatchClass: string, label: string][]): HTMLElement {
  return html("ul", "legend", ...entries.map(([name, label]) => html("li", "", html("i", name), label)));
}

/** Lets a long name wrap before its dots rather than inside a word. */
export function breakable(name: string): Child[] {
  return name.split(/(?=[.$][A-Za-z])/).flatMap((part, index) => (index > 0 ? [html("wbr"), part] : [part]));
}

/** What tells names apart comes after their packages. */
export function withFaintPackages(text: string): Child[] {
  return text.split(/(?<![\w.$/"])((?:[a-z]\w*\.)+)(?=[A-Z])/).flatMap((part, index) => (index % 2 ? [html("span", "package", ...breakable(part))] : breakable(part)));
}

/** Commands stand between backticks. One within a name, as in Ruby's Kernel#`, opens nothing. */
export function withCode(sentence: string): Child[] {
  return sentence.split(/(?<=^|[ (])`([^` ][^`]*)`/).map((part, index) => (index % 2 === 1 ? html("code", "", part) : part));
}

export function note(text: string): HTMLElement[] {
  return text ? [html("p", "note", ...withCode(text))] : [];
}
