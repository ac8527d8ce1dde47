// The address is a flame graph's only state: its controls write there, and `restore` shows what it says.
import type { FlameGraph } from "../../data";
import { html } from "../../dom";
import { formatCount } from "../../units";
import { Tooltip } from "../tooltip";
import { FlameCanvas, type Scene } from "./canvas";
import { type Choose, chosenFor, follow, type Follower, type Key, rememberFor } from "./choices";
import { moves } from "./cursor";
import { factList, flameLegend, frameFacts } from "./describe";
import { linkFindings } from "./findings";
import { calleesFirst, callersFirst, type Frame, rootName } from "./frames";
import { Layout, type Side } from "./layout";
import { type Marks, marksFor } from "./marks";
import { Matches } from "./matches";
import { largestChange, readPalette } from "./palette";
import { Selection } from "./selection";
import { Toolbar } from "./toolbar";
import { matchedCost, type Tree, unpack } from "./tree";
import { frameAt, pathOf, placeOf } from "./zoom";

export interface FlameOptions {
  /** The address of more about a symbol: its callers and callees, unless the label says otherwise. */
  symbolLink?: (name: string) => string;
  symbolLabel?: string;
}

class FlameView implements Follower {
  readonly element: HTMLElement;
  private readonly tree: Tree;
  private readonly fullChange: number | null;
  private readonly selection: Selection | null;
  private readonly toolbar: Toolbar;
  private readonly surface = new FlameCanvas();
  private readonly tooltip = new Tooltip();
  private readonly description = html("p");
  private readonly link = html("a");
  private shown = { search: "", symbol: "", inverted: false, side: "both" as Side };
  private root: Frame;
  private focus: Frame;
  private cursor: Frame | null = null;
  private layout: Layout;
  private marks: Marks = { names: null, found: false, text: "" };
  private matches: Matches | null = null;
  private lastMatch: { index: number; place: string } | null = null;

  constructor(
    private readonly data: FlameGraph,
    private readonly options: FlameOptions,
  ) {
    this.tree = unpack(data);
    this.fullChange = data.differential ? largestChange(this.tree) : null;
    this.root = this.focus = callersFirst(this.tree);
    this.layout = new Layout(this.focus, "both", 0);
    this.selection = data.timeline ? new Selection(data, data.timeline, this.tree, this.choose) : null;
    this.toolbar = new Toolbar(data, this.choose, (step) => {
      this.stepToMatch(step);
    });
    this.description.ariaLive = "polite";
    this.description.ariaAtomic = "true";
    const graph = html("div", "", this.surface.viewport, html("div", "current", this.description, this.link));
    const parts = [this.selection?.element ?? "", this.toolbar.element, graph, flameLegend(data, this.tree), this.tooltip.element];
    this.element = html("div", "flame-graph", ...parts);
    this.listen();
  }

  restore() {
    if (!this.element.isConnected) return;
    const { data, tree, shown: before } = this;
    const chosen = (key: Key) => chosenFor(this, key);
    const width = chosen("width");
    const side: Side = data.differential && (width === "a" || width === "b") ? width : "both";
    const { search, symbol, inverted } = (this.shown = { search: chosen("search"), symbol: chosen("symbol"), inverted: chosen("invert") !== "", side });

    const hasNewCosts = this.selection?.select(chosen("from"), chosen("to"), chosen("thread")) ?? false;
    const hasNewFrames = hasNewCosts || inverted !== before.inverted;
    const hasNewMarks = hasNewCosts || search !== before.search || symbol !== before.symbol;
    if (hasNewFrames) this.root = inverted ? calleesFirst(tree) : callersFirst(tree);
    if (hasNewMarks) this.marks = marksFor(data, tree, search, symbol);
    if (hasNewFrames || hasNewMarks || side !== before.side) this.matches = this.lastMatch = null;

    const place = this.place();
    const focus = frameAt(place, this.root, tree.names, side);
    if (focus !== this.focus || side !== before.side) {
      this.focus = focus;
      this.cursor &&= focus;
      this.layout = new Layout(focus, side, this.layout.width);
      this.surface.reveal(this.layout.focusRow, this.scene());
    }
    const { found, text } = this.marks;
    const step = this.lastMatch?.place === place ? `; frame ${formatCount(this.lastMatch.index + 1)} of ${formatCount(this.ranked().count)}` : "";
    this.toolbar.show({ search, inverted, side, canReset: place !== "", canStep: found, status: text + step });
    this.describe();
    this.paint();
  }

  paint() {
    this.tooltip.hide();
    this.surface.paint(this.scene());
  }

  changeOf(symbol: string): number {
    const { tree } = this;
    const { a, b } = matchedCost(tree, tree.names.map((name) => name === symbol));
    return a + b > 0 ? Math.abs(b - a) / (tree.totalA[0] + tree.totalB[0]) : -1;
  }

  /** Without a zoom, a symbol leads to its first match. */
  private place(): string {
    const { search, symbol } = this.shown;
    return chosenFor(this, "zoom") || (symbol && !search ? placeOf(this.ranked().path(0)) : "");
  }

  /** The zoom that a symbol gave stays, whatever else is chosen. */
  private readonly choose: Choose = (choices, how) => {
    rememberFor(this, { zoom: this.place(), ...choices }, how);
  };

  private zoom(frame: Frame) {
    this.choose(frame.parent ? { zoom: placeOf(pathOf(frame, this.tree.names)) } : { zoom: "", symbol: "" });
  }

  private ranked(): Matches {
    return (this.matches ??= new Matches(this.tree, this.marks.names ?? [], this.shown.inverted, this.shown.side));
  }

  private stepToMatch(step: 1 | -1) {
    const matches = this.ranked();
    if (matches.count === 0) return;
    const isAtFirst = this.place() === placeOf(matches.path(0));
    const from = this.lastMatch?.index ?? (isAtFirst || step < 0 ? 0 : -1);
    const index = (from + step + matches.count) % matches.count;
    const how = this.lastMatch?.place === this.place() ? "replace" : "push";
    this.lastMatch = { index, place: placeOf(matches.path(index)) };
    this.choose({ zoom: this.lastMatch.place }, how);
  }

  private listen() {
    const { canvas, viewport } = this.surface;
    Object.assign(canvas, { tabIndex: 0, role: "application", ariaLabel: "Flame graph. Arrow keys move, Enter zooms, Escape resets." });
    canvas.addEventListener("mousemove", (event) => {
      this.hover(event);
    });
    canvas.addEventListener("mouseleave", () => {
      this.tooltip.hide();
    });
    canvas.addEventListener("click", (event) => {
      const frame = this.surface.frameUnder(event, this.layout);
      if (frame) this.zoom(frame);
    });
    canvas.addEventListener("keydown", (event) => {
      this.press(event);
    });
    canvas.addEventListener("focus", () => {
      if (canvas.matches(":focus-visible")) this.point(this.focus);
    });
    canvas.addEventListener("blur", () => {
      if (this.cursor) this.point(null);
    });
    viewport.addEventListener("scroll", () => {
      this.paint();
    });
    const restore = () => {
      this.restore();
    };
    // The caller puts the graph on the page, mostly at once.
    queueMicrotask(restore);
    // Painting sets the viewport's height, which must not happen while sizes are being reported.
    new ResizeObserver(() => requestAnimationFrame(restore)).observe(viewport);
  }

  private press(event: KeyboardEvent) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const from = this.cursor ?? this.focus;
    const move = moves[event.key];
    if (move) this.point(move(from, this.layout) ?? from);
    else if (event.key === "Enter" || event.key === " ") this.zoom(from);
    else if (event.key === "Escape") this.zoom(this.root);
    else return;
    event.preventDefault();
    if (this.cursor) this.surface.keepInView(this.layout.locate(this.cursor).row, this.scene());
  }

  private point(frame: Frame | null) {
    this.cursor = frame;
    this.describe();
    this.paint();
  }

  private readonly nameOf = (frame: Frame) => (frame.name === rootName ? "all" : this.tree.names[frame.name]);

  /** For those who have no pointer to hover with: the frame at the cursor, or else the zoomed one. */
  private describe() {
    const { description, link, focus } = this;
    const frame = this.cursor ?? focus;
    const name = this.nameOf(frame);
    const facts = frameFacts(this.data, this.tree, frame, this.shown.inverted).map((fact) => fact.join(" ")).join(", ");
    if (description.textContent !== `${name} ${facts}`) description.replaceChildren(html("b", "", name), ` ${facts}`);
    const address = focus.parent ? this.options.symbolLink?.(this.nameOf(focus)) : undefined;
    link.hidden = address === undefined;
    if (address !== undefined) Object.assign(link, { href: address, textContent: `${this.options.symbolLabel ?? "Callers and callees of"} ${this.nameOf(focus)}` });
  }

  private scene(): Scene {
    const width = this.surface.viewport.clientWidth;
    if (width !== this.layout.width) this.layout = new Layout(this.focus, this.shown.side, width);
    const palette = readPalette(this.element, this.fullChange);
    const { layout, nameOf, cursor } = this;
    return { layout, palette, deepestRow: this.tree.depth, nameOf, matches: this.marks.names, cursor };
  }

  private hover(event: MouseEvent) {
    const frame = this.surface.frameUnder(event, this.layout);
    this.surface.canvas.style.cursor = frame ? "pointer" : "";
    if (frame) this.tooltip.show(event, this.nameOf(frame), factList(frameFacts(this.data, this.tree, frame, this.shown.inverted)));
    else this.tooltip.hide();
  }
}

export function flameGraph(data: FlameGraph, options: FlameOptions = {}): HTMLElement {
  const view = new FlameView(data, options);
  follow(view);
  linkFindings(data.names);
  return view.element;
}
