// Form fields whose values lie in the address.
import { addressWith, type Choices, chosen } from "../address";
import { type Child, html } from "../dom";
import { goTo, type Panel } from "./views";

export interface Control {
  key: string;
  label: string;
  draw: (value: string) => HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;
}

export function textField(key: string, label: string, placeholder = "", size = 18): Control {
  return { key, label, draw: (value) => Object.assign(html("input"), { value, placeholder, size, spellcheck: false, autocomplete: "off" }) };
}

export function textArea(key: string, label: string, usual: string): Control {
  return { key, label, draw: (value) => Object.assign(html("textarea"), { value: value || usual, rows: 5, spellcheck: false }) };
}

/** The first choice is the usual one. */
export function menu(key: string, label: string, choices: (string | [value: string, label: string])[]): Control {
  const options = (selected: string) =>
    choices.map((choice) => {
      const [value, text] = typeof choice === "string" ? [choice, choice] : choice;
      return new Option(text, value, false, value === selected);
    });
  return { key, label, draw: (value) => html("select", "", ...options(value)) };
}

export function checkBox(key: string, label: string): Control {
  return { key, label, draw: (value) => Object.assign(html("input"), { type: "checkbox", value: "1", checked: value !== "" }) };
}

interface FormOptions {
  slot?: string;
  submit?: string;
  /** Choices that no longer fit once a field has changed. */
  resets?: string[];
  after?: () => Child[];
  variant?: unknown;
}

function form(controls: Control[], { submit = "Apply", resets = [], after }: FormOptions): HTMLElement {
  const fields = controls.map(({ key, draw }) => Object.assign(draw(chosen(key)), { name: key }));
  const labels = fields.map((field, index) => html("label", field.type, html("span", "", controls[index].label), field));
  const isTyped = (field: Element) => field.matches("textarea, input:not([type=checkbox])");
  const element = html("form", "controls", ...labels);
  if (fields.some(isTyped)) element.append(Object.assign(html("button", "", submit), { name: "submit-form" }));
  element.append(...(after?.() ?? []));
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const data = new FormData(element);
    const choices: Choices = Object.fromEntries(resets.map((key) => [key, ""]));
    for (const { key } of controls) choices[key] = ((data.get(key) as string | null) ?? "").trim();
    goTo(addressWith(choices));
  });
  element.addEventListener("change", ({ target }) => {
    if (!isTyped(target as Element)) element.requestSubmit();
  });
  element.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) element.requestSubmit();
  });
  return element;
}

export function formPanel(controls: Control[], options: FormOptions = {}): Panel {
  const key = JSON.stringify([chosen("file"), chosen("view"), controls.map((control) => [control.key, chosen(control.key)]), options.variant]);
  return { slot: options.slot ?? "form", key, draw: () => [form(controls, options)] };
}
