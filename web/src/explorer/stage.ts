// Shows the panels of a view, each with its own wait, failure and cancelling.
import { button, type Child, html } from "../dom";
import { failure } from "./answer";
import type { Panel } from "./views";

// A quick answer comes without any flicker.
const millisBeforeSignOfWork = 250;

class Slot {
  readonly element = html("div", "panel");
  private key: string | undefined;
  private work = new AbortController();

  async show(panel: Panel) {
    if (panel.key === this.key) return;
    this.stop();
    this.key = panel.key;
    const { signal } = (this.work = new AbortController());
    const again = button("Try again", () => void this.show(panel));
    const cancel = button("Cancel", () => {
      this.stop();
      this.fill([html("p", "toolbar", "The query was cancelled.", again)]);
    });
    this.element.querySelector(":scope > .waiting")?.remove();
    setTimeout(() => {
      if (this.element.ariaBusy && !signal.aborted) this.element.prepend(html("div", "waiting", html("progress"), "Working", cancel));
    }, millisBeforeSignOfWork);
    this.element.ariaBusy = "true";
    try {
      const content = await panel.draw(signal);
      if (!signal.aborted) this.fill(content);
    } catch (error) {
      if (signal.aborted) return;
      this.key = undefined;
      this.fill([failure(error instanceof Error ? error.message : String(error))]);
    }
  }

  stop() {
    this.work.abort();
    this.key = undefined;
  }

  /** A control keeps the keyboard's focus through its name. */
  private fill(content: Child[]) {
    const focused = this.element.contains(document.activeElement) ? document.activeElement?.getAttribute("name") : null;
    this.element.replaceChildren(...content);
    this.element.ariaBusy = null;
    if (focused) this.element.querySelector<HTMLElement>(`[name="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }
}

export class Stage {
  readonly element = Object.assign(html("main"), { tabIndex: -1, ariaBusy: "true" });
  private slots = new Map<string, Slot>();

  async show(panels: Panel[]) {
    this.element.removeAttribute("aria-busy");
    const before = this.slots;
    this.slots = new Map(panels.map(({ slot }) => [slot, before.get(slot) ?? new Slot()]));
    for (const [name, slot] of before) {
      if (this.slots.has(name)) continue;
      slot.stop();
      slot.element.remove();
    }
    // Moving a slot that stays would lose its scroll position and focus.
    [...this.slots.values()].forEach(({ element }, index) => {
      const present = this.element.children.item(index);
      if (present !== element) this.element.insertBefore(element, present);
    });
    // The main answer takes longest to draw, and the server can work on the others meanwhile.
    const mainFirst = [...panels].sort((x, y) => Number(y.slot === "main") - Number(x.slot === "main"));
    await Promise.all(mainFirst.map(async (panel) => this.slots.get(panel.slot)?.show(panel)));
  }
}
