/** Runs the action for a key that is pressed within the element. Keys with Alt, Control or Meta stay the browser's. */
export function onKeys(element: HTMLElement, actions: Partial<Record<string, () => void>>) {
  element.addEventListener("keydown", (event) => {
    const action = actions[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
}

/** Makes a picture one stop of the Tab key, for which screen readers pass the arrow keys on. */
export function takeFocus(element: HTMLElement, label: string) {
  Object.assign(element, { tabIndex: 0, role: "application", ariaLabel: label });
}

export const within = (index: number, count: number) => Math.max(0, Math.min(count - 1, index));
