import type { FlameGraph } from "../../data";
import { button, html, searchBox } from "../../dom";
import { Tooltip } from "../tooltip";
import { FlameCanvas, type Scene } from "./canvas";
import { flameLegend, frameFacts, matchText } from "./describe";
import { calleesFirst, callersFirst, type Frame, frameOfNode, rootName } from "./frames";
import { Layout, type Side, sizeOf } from "./layout";
import { largestChange, readPalette } from "./palette";
import { TimelineView } from "./timeline";
import { replaceCosts, type Tree, unpack } from "./tree";

/** Text between slashes is a regular expression; any other is a part of a name, in any letter case. */
function matcherFor(query: string): (name: string) => boolean {
  if (/^\/.+\/$/.test(query)) {
    const pattern = new RegExp(query.slice(1, -1));
    return (name) => pattern.test(name);
  }
  const part = query.toLowerCase();
  return (name) => name.toLowerCase().includes(part);
}

class FlameView {
  readonly element: HTMLElement;
  private readonly tree: Tree;
  private readonly fullChange: number | null;
  private readonly surface = new FlameCanvas();
  private readonly tooltip = new Tooltip();
  private readonly status = html("output", "note");
  private readonly reset = button("Reset zoom", () => {
    this.zoom(this.root);
  });
  private root: Frame;
  private focus: Frame;
  private side: Side = "both";
  private inverted = false;
  private matches: boolean[] | null = null;
  private layout: Layout;

  constructor(private readonly data: FlameGraph) {
    this.tree = unpack(data);
    this.fullChange = data.differential ? largestChange(this.tree) : null;
    this.root = this.focus = callersFirst(this.tree);
    this.layout = new Layout(this.focus, this.side, 0);
    this.reset.disabled = true;
    this.element = html("div", "", this.toolbar(), this.surface.viewport, flameLegend(data, this.tree), this.tooltip.element);
    if (data.timeline) {
      const timeline = new TimelineView(data.timeline, data.quantum, data.nodeCount, (costs) => {
        replaceCosts(this.tree, costs);
        this.rebuild();
        if (this.matches) this.status.value = matchText(data, this.tree, this.matches);
      });
      this.element.prepend(timeline.element);
    }
    this.listen();
  }

  /** Marks the frames of one symbol, and zooms to the one that changed most. */
  private showSymbol(symbol: string) {
    const { tree } = this;
    this.matches = tree.names.map((name) => name === symbol);
    this.status.value = matchText(this.data, tree, this.matches);
    const change = (node: number) => Math.abs(tree.totalB[node] - tree.totalA[node]);
    let best = 0;
    tree.name.forEach((name, node) => {
      if (node > 0 && tree.names[name] === symbol && (best === 0 || change(node) > change(best))) best = node;
    });
    this.zoom(this.inverted ? this.root : frameOfNode(tree, this.root, best));
    this.element.scrollIntoView();
  }

  private rebuild() {
    this.root = this.inverted ? calleesFirst(this.tree) : callersFirst(this.tree);
    this.zoom(this.root);
  }

  private toolbar(): HTMLElement {
    const search = searchBox("Search names or /regex/", (query) => {
      this.search(query);
    });
    search.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") this.revealMatch();
    });
    const invert = button("Invert", () => {
      this.inverted = !this.inverted;
      invert.ariaPressed = String(this.inverted);
      this.rebuild();
    });
    Object.assign(invert, { ariaPressed: "false", title: "Start from the frames that ran, with their callers below" });
    const sides = this.data.differential ? [this.sideSwitch()] : [];
    return html("div", "toolbar", search, invert, this.reset, ...sides, this.status);
  }

  private sideSwitch(): HTMLElement {
    const { aName, bName } = this.data;
    const choices: [Side, string][] = [["both", "both"], ["a", `${aName} only`], ["b", `${bName} only`]];
    const select = html("select", "", ...choices.map(([, label]) => html("option", "", `Width: ${label}`)));
    select.ariaLabel = "Width";
    select.addEventListener("change", () => {
      this.side = choices[select.selectedIndex][0];
      let focus = this.focus;
      while (focus.parent && sizeOf(focus, this.side) === 0) focus = focus.parent;
      this.zoom(focus);
    });
    return select;
  }

  private listen() {
    const { canvas, viewport } = this.surface;
    const repaint = () => {
      this.tooltip.hide();
      this.surface.paint(this.scene());
    };
    canvas.tabIndex = 0;
    canvas.ariaLabel = "Flame graph";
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
    canvas.addEventListener("keydown", ({ key }) => {
      if (key === "Escape") this.zoom(this.root);
    });
    viewport.addEventListener("scroll", repaint);
    for (const finding of document.querySelectorAll<HTMLElement>("[data-symbol]")) {
      const { symbol } = finding.dataset;
      if (!symbol || !this.tree.names.includes(symbol)) continue;
      finding.lastElementChild?.append(button("Show in the flame graph", () => {
        this.showSymbol(symbol);
      }));
    }
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
    // Painting sets the viewport's height, which must not happen while sizes are being reported.
    new ResizeObserver(() => requestAnimationFrame(repaint)).observe(viewport);
  }

  private readonly nameOf = (frame: Frame) => (frame.name === rootName ? "all" : this.tree.names[frame.name]);

  private scene(): Scene {
    const width = this.surface.viewport.clientWidth;
    if (width !== this.layout.width) this.layout = new Layout(this.focus, this.side, width);
    const palette = readPalette(this.element, this.fullChange);
    return { layout: this.layout, palette, deepestRow: this.tree.depth, nameOf: this.nameOf, matches: this.matches };
  }

  private showRow(row: number) {
    const scene = this.scene();
    this.surface.reveal(row, scene);
    this.surface.paint(scene);
  }

  private zoom(frame: Frame) {
    this.focus = frame;
    this.reset.disabled = frame === this.root;
    this.layout = new Layout(frame, this.side, this.layout.width);
    this.showRow(this.layout.focusRow);
  }

  private hover(event: MouseEvent) {
    const frame = this.surface.frameUnder(event, this.layout);
    this.surface.canvas.style.cursor = frame ? "pointer" : "";
    if (frame) this.tooltip.show(event, this.nameOf(frame), frameFacts(this.data, this.tree, frame, this.inverted));
    else this.tooltip.hide();
  }

  private search(query: string) {
    try {
      this.matches = query ? this.tree.names.map(matcherFor(query)) : null;
      this.status.value = this.matches ? matchText(this.data, this.tree, this.matches) : "";
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.matches = null;
      this.status.value = "Not a valid regular expression";
    }
    this.surface.paint(this.scene());
  }

  private revealMatch() {
    const { layout, matches } = this;
    for (let row = layout.focusRow; matches && row < layout.rows.length; row++) {
      if (layout.rows[row].some((box) => matches[box.frame.name])) {
        this.showRow(row);
        return;
      }
      layout.extendTo(row + 2);
    }
  }
}

export function flameGraph(data: FlameGraph): HTMLElement {
  return new FlameView(data).element;
}
