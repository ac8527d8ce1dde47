import { html } from "../dom";

const distance = 14;

export class Tooltip {
  readonly element = html("div", "tooltip");

  constructor() {
    this.element.role = "tooltip";
    this.hide();
  }

  /** Beside the pointer, and within the window. */
  show({ clientX, clientY }: { clientX: number; clientY: number }, title: string, content: Node) {
    const { element } = this;
    element.replaceChildren(html("b", "", title), content);
    element.hidden = false;
    const { clientWidth, clientHeight } = document.documentElement;
    const fitsBelow = clientY + distance + element.offsetHeight < clientHeight;
    element.style.left = `${Math.max(0, Math.min(clientX + distance, clientWidth - element.offsetWidth - distance))}px`;
    element.style.top = `${fitsBelow ? clientY + distance : clientY - distance - element.offsetHeight}px`;
  }

  /** For the keyboard: at the upper right corner of what it has chosen. */
  showAt(target: Element, title: string, content: Node) {
    const { right, top, height } = target.getBoundingClientRect();
    this.show({ clientX: right, clientY: Math.max(0, top) + Math.min(height, 8) }, title, content);
  }

  hide() {
    this.element.hidden = true;
  }
}
