import type { FlameGraph } from "../../data";
import { button, html, searchBox } from "../../dom";
import type { Choose } from "./choices";
import type { Side } from "./layout";

export interface ToolbarState {
  search: string;
  inverted: boolean;
  side: Side;
  canReset: boolean;
  canStep: boolean;
  status: string;
}

export class Toolbar {
  readonly element: HTMLElement;
  private readonly search: HTMLInputElement;
  private readonly steps: HTMLButtonElement[];
  private readonly invert: HTMLButtonElement;
  private readonly reset: HTMLButtonElement;
  private readonly width: HTMLSelectElement;
  private readonly status = html("output", "note");
  private searched = "";

  constructor(data: FlameGraph, choose: Choose, stepToMatch: (step: 1 | -1) => void) {
    this.search = searchBox("Search names", (search) => {
      choose({ search, symbol: "" }, search && this.searched ? "replace" : "push");
    });
    this.search.title = "A part of a name or a regular expression, as --include takes it";
    this.search.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter") stepToMatch(shiftKey ? -1 : 1);
    });
    this.steps = ([["‹", "Previous match", -1], ["›", "Next match", 1]] as const).map(([sign, title, step]) => {
      const element = button(sign, () => {
        stepToMatch(step);
      });
      return Object.assign(element, { title, ariaLabel: title });
    });
    this.invert = button("Invert", () => {
      choose({ invert: this.invert.ariaPressed === "true" ? "" : "1", zoom: "" });
    });
    this.invert.title = "Start from the frames that ran, with their callers below";
    this.reset = button("Reset zoom", () => {
      choose({ zoom: "", symbol: "" });
    });
    const sides = [["both", ""], [`${data.aName} only`, "a"], [`${data.bName} only`, "b"]];
    this.width = html("select", "", ...sides.map(([label, value]) => new Option(`Width: ${label}`, value)));
    this.width.ariaLabel = "Width";
    this.width.addEventListener("change", () => {
      choose({ width: this.width.value });
    });
    this.element = html("div", "toolbar", this.search, ...this.steps, this.invert, this.reset, data.differential ? this.width : "", this.status);
  }

  show({ search, inverted, side, canReset, canStep, status }: ToolbarState) {
    this.searched = search;
    if (this.search.value.trim() !== search) this.search.value = search;
    for (const step of this.steps) step.disabled = !canStep;
    this.invert.ariaPressed = String(inverted);
    this.reset.disabled = !canReset;
    this.width.value = side === "both" ? "" : side;
    if (this.status.value !== status) this.status.value = status;
  }
}
