// The dominator tree. The address lists the pages that are open, each as an object's address and the rows before it.
import { allChosen, chosen, followAddress, remember } from "../../address";
import type { Cell, Table } from "../../data";
import { button, type Child, html, link, withFaintPackages } from "../../dom";
import { shownOf } from "../../table";
import { formatCount } from "../../units";
import { cellIn, failure, tableOf, valueIn } from "../answer";
import { type Answer, ask, type Question, words } from "../server";
import { toObject } from "./links";

const rowsPerStep = 25;

export function dominatorsQuestion(dump: string, address: string, skip = 0): Question {
  return { words: words("heap dominators", [dump, address], { chains: true, values: true, limit: rowsPerStep, skip: skip || "" }) };
}

const pageKey = (address: string, skip: number) => (skip > 0 ? `${address}+${skip}` : address);

export class DominatorTree {
  readonly element = Object.assign(html("div", "tree"), { role: "tree", ariaLabel: "Dominator tree" });
  private readonly pages = new Map<string, Table | Error | undefined>();
  private focused = chosen("row");
  private drawings = 0;

  constructor(
    private readonly dump: string,
    private readonly top: string,
    first: Answer,
    private readonly signal: AbortSignal,
  ) {
    this.pages.set(top, tableOf(first, "objects"));
    this.element.addEventListener("keydown", (event) => {
      this.onKey(event);
    });
    followAddress(this.element, () => void this.update());
    this.element.addEventListener("click", ({ target }) => {
      if ((target as Element).closest("a")) remember({ row: (target as Element).closest<HTMLElement>("[role=treeitem]")?.dataset.key ?? "" }, "replace");
    });
  }

  /** Draws at once what is at hand, and again when the rest has come. */
  private async update() {
    const drawing = ++this.drawings;
    const missing = allChosen("open").filter((key) => !this.pages.has(key));
    this.draw();
    this.element.ariaBusy = missing.length > 0 ? "true" : null;
    for (const key of missing) {
      const [address, skip] = key.split("+");
      const page = ask(dominatorsQuestion(this.dump, address, Number(skip) || 0), this.signal);
      this.pages.set(key, await page.then((answer) => tableOf(answer, "objects"), (error: unknown) => error as Error));
    }
    if (missing.length > 0 && drawing === this.drawings) await this.update();
  }

  private setOpen(key: string, isOpen: boolean) {
    const others = allChosen("open").filter((other) => other !== key);
    if (this.pages.get(key) instanceof Error) this.pages.delete(key);
    remember({ open: isOpen ? [...others, key] : others });
    void this.update();
  }

  private draw() {
    const hadFocus = this.element.contains(document.activeElement);
    const head = html("div", "tree-row head", ...["Object", "Own size", "Retained", "Of heap"].map((title) => html("span", "", title)));
    head.ariaHidden = "true";
    this.element.replaceChildren(head, ...this.rowsBelow(this.top, 0, 0, new Set(allChosen("open"))));
    const items = this.items();
    const current = items.find(({ dataset }) => dataset.key === this.focused) ?? items.at(0);
    if (current) current.tabIndex = 0;
    // After Back, the keyboard goes on in the row that was left.
    const isReturn = current?.dataset.key === chosen("row") && document.activeElement?.matches("body, main");
    if (hadFocus) current?.focus({ preventScroll: true });
    else if (isReturn) requestAnimationFrame(() => { current.focus(); });
  }

  private items = () => [...this.element.querySelectorAll<HTMLElement>("[role=treeitem]")];

  private rowsBelow(address: string, skip: number, level: number, open: Set<string>): HTMLElement[] {
    const key = pageKey(address, skip);
    const page = this.pages.get(key);
    if (page instanceof Error) return [failure(page.message)];
    if (!page) return this.pages.has(key) ? [] : [this.item(key, level, [html("span", "muted", "Working")])];
    const rows = page.rows.flatMap((row) => {
      const child = valueIn(page, row, "address");
      return [this.objectRow(page, row, level, open.has(child)), ...(open.has(child) ? this.rowsBelow(child, 0, level + 1, open) : [])];
    });
    if (page.rowsLeftOut === 0) return rows;
    const next = skip + page.rows.length;
    if (open.has(pageKey(address, next))) return [...rows, ...this.rowsBelow(address, next, level, open)];
    const further = button(`Show more of the other ${formatCount(page.rowsLeftOut)}`, () => {
      this.focused = valueIn(page, page.rows[page.rows.length - 1], "address");
      this.setOpen(pageKey(address, next), true);
    });
    further.className = "further";
    return [...rows, this.item(pageKey(address, next), level, [html("span", "twisty"), further])];
  }

  private objectRow(table: Table, row: Cell[], level: number, isOpen: boolean): HTMLElement {
    const shown = (key: string) => shownOf(cellIn(table, row, key) ?? "");
    const address = valueIn(table, row, "address");
    const hasChildren = valueIn(table, row, "dominated") === "true";
    const toggle = () => {
      this.focused = address;
      this.setOpen(address, !isOpen);
    };
    const twisty = hasChildren ? Object.assign(button(isOpen ? "▼" : "▶", toggle), { ariaLabel: isOpen ? "Close" : "Open" }) : html("span");
    twisty.className = "twisty";
    const label = html("span", "", link(toObject(address), ...withFaintPackages(shown("class"))), html("span", "muted", shown("via") && `  ${shown("via")}`));
    label.title = `${shown("class")} at ${address}`;
    const share = html("span", "share", shown("retained_pct"));
    share.style.setProperty("--share", `${valueIn(table, row, "retained_pct")}%`);
    const item = this.item(address, level, [twisty, label], [html("span", "muted", shown("bytes")), html("span", "", shown("retained")), share]);
    if (hasChildren) item.ariaExpanded = String(isOpen);
    return item;
  }

  private item(key: string, level: number, first: Child[], figures: Child[] = []): HTMLElement {
    const item = html("div", "tree-row", html("div", "", ...first), ...figures);
    Object.assign(item, { role: "treeitem", ariaLevel: String(level + 1), tabIndex: -1 });
    item.dataset.key = key;
    item.style.setProperty("--level", String(level));
    for (const control of item.querySelectorAll<HTMLElement>("a, button")) control.tabIndex = -1;
    return item;
  }

  private onKey(event: KeyboardEvent) {
    const items = this.items();
    const index = items.findIndex((one) => one.contains(event.target as Node));
    if (index < 0 || event.altKey || event.ctrlKey || event.metaKey) return;
    const item = items[index];
    const moveTo = (target: HTMLElement | undefined) => {
      if (!target) return;
      [item.tabIndex, target.tabIndex, this.focused] = [-1, 0, target.dataset.key ?? ""];
      target.focus();
    };
    const press = () => item.querySelector("button")?.click();
    const parent = items.slice(0, index).reverse().find((other) => Number(other.ariaLevel) < Number(item.ariaLevel));
    const inspect = item.querySelector("a");
    if (event.key === "ArrowDown" || (event.key === "ArrowRight" && item.ariaExpanded === "true")) moveTo(items.at(index + 1));
    else if (event.key === "ArrowUp") moveTo(items[index - 1]);
    else if (event.key === "Home" || event.key === "End") moveTo(items.at(event.key === "Home" ? 0 : -1));
    else if (event.key === "ArrowLeft" && item.ariaExpanded !== "true") moveTo(parent);
    else if (event.key === "Enter" && inspect) inspect.click();
    else if (["ArrowLeft", "ArrowRight", "Enter"].includes(event.key)) press();
    else return;
    event.preventDefault();
  }
}
