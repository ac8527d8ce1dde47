// The chosen time and threads: their controls, their costs, their table, and the command that gives the same.
import type { FlameGraph, Timeline } from "../../data";
import { html } from "../../dom";
import type { Choose } from "./choices";
import { amountText } from "./describe";
import { symbolTable } from "./symbols";
import { patternForCommand, ThreadPicker, threadsMatching } from "./threads";
import { type Range, TimelineView } from "./timeline";
import { numberReader, replaceCosts, type Tree } from "./tree";

const secondsIn: Record<string, number | undefined> = { "": 1, ns: 1e-9, us: 1e-6, ms: 1e-3, s: 1, m: 60, min: 60, h: 3600, d: 86400 };

/** As --from takes it, or else NaN. */
function parseSeconds(text: string): number {
  if (!/^(\d[\d.]*[a-z]+)*[\d.]+[a-z]*$/.test(text)) return NaN;
  return [...text.matchAll(/([\d.]+)([a-z]*)/g)].reduce((sum, [, number, unit]) => sum + Number(number) * (secondsIn[unit] ?? NaN), 0);
}

const shellWord = (text: string) => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

export class Selection {
  readonly element: HTMLElement;
  private readonly node: Uint32Array;
  private readonly thread: Uint32Array;
  private readonly slice: Uint16Array;
  private readonly cost: Float64Array;
  private readonly sliceCosts: Float64Array;
  private readonly bars: TimelineView | null;
  private readonly picker: ThreadPicker | null;
  private readonly label = html("span", "note");
  private readonly command = html("code", "top-command");
  private table: HTMLElement | null = null;
  private shown = "";

  constructor(
    private readonly graph: FlameGraph,
    private readonly data: Timeline,
    private readonly tree: Tree,
    choose: Choose,
  ) {
    const { count, edges, threads } = data;
    const [node, thread, slice, cost] = [new Uint32Array(count), new Uint32Array(count), new Uint16Array(count), new Float64Array(count)];
    [this.node, this.thread, this.slice, this.cost] = [node, thread, slice, cost];
    const sliceCosts = (this.sliceCosts = new Float64Array(Math.max(1, edges.length - 1)));
    const threadCosts = new Float64Array(threads.length);
    const next = numberReader(data.costs);
    for (let i = 0, owner = 0, amount = 0; i < count; i++) {
      node[i] = owner += next();
      const place = next();
      slice[i] = place / threads.length;
      thread[i] = place - slice[i] * threads.length;
      cost[i] = amount = next() * graph.quantum || amount;
      sliceCosts[slice[i]] += amount;
      threadCosts[thread[i]] += amount;
    }
    const chooseRange = ([from, to]: Range, how: "push" | "replace") => {
      choose({ from: from > 0 ? String(edges[from]) : "", to: to < sliceCosts.length ? String(edges[to]) : "" }, how);
    };
    this.bars = edges.length > 0 ? new TimelineView(edges, chooseRange) : null;
    this.picker = threads.length > 1 ? new ThreadPicker(threads, threadCosts, choose) : null;
    this.label.ariaLive = "polite";
    const controls = html("div", "toolbar", ...(this.picker?.controls ?? []), this.bars?.reset ?? "", this.label);
    this.element = html("div", "selection", this.bars?.element ?? "", controls, this.command);
  }

  /** Gives the tree the costs of what the address says. Returns whether that differs from before. */
  select(from: string, to: string, pattern: string): boolean {
    const range = this.nearestRange(parseSeconds(from), parseSeconds(to));
    const wanted = `${range.join()} ${pattern}`;
    if (wanted === this.shown) return false;
    this.shown = wanted;

    const passes = threadsMatching(this.data.threads, pattern);
    const chosenCosts = this.addUp(range, passes);
    this.bars?.show(range, this.sliceCosts, chosenCosts);
    this.picker?.show(pattern);
    const scope = [...(this.bars ? [this.bars.describe()] : []), pattern ? `threads ${pattern}` : "all threads"].join(", ");
    this.label.textContent = passes.includes(true) ? `${scope}: ${amountText(this.graph, this.tree.totalA[0])}` : "No such thread";
    this.command.textContent = passes.includes(true) ? this.commandFor(range, patternForCommand(this.data, pattern, passes)) : "";
    this.showTable(range[1] - range[0] < this.sliceCosts.length || passes.includes(false) ? scope : null);
    return true;
  }

  /** The page knows no finer times than the edges of its slices. */
  private nearestRange(from: number, to: number): Range {
    const { edges } = this.data;
    const last = this.sliceCosts.length;
    const nearest = (time: number, best: number) => {
      edges.forEach((edge, index) => {
        if (Math.abs(edge - time) < Math.abs(edges[best] - time)) best = index;
      });
      return best;
    };
    const first = Math.min(nearest(from, 0), last - 1);
    return [first, Math.max(first + 1, nearest(to, last))];
  }

  /** Returns the cost of the threads in each slice. */
  private addUp([from, to]: Range, passes: boolean[]): Float64Array {
    const { node, thread, slice, cost } = this;
    const [byNode, bySlice] = [new Float64Array(this.tree.name.length), new Float64Array(this.sliceCosts.length)];
    for (let i = 0; i < node.length; i++) {
      if (!passes[thread[i]]) continue;
      bySlice[slice[i]] += cost[i];
      if (slice[i] >= from && slice[i] < to) byNode[node[i]] += cost[i];
    }
    replaceCosts(this.tree, byNode);
    return bySlice;
  }

  private commandFor([from, to]: Range, pattern: string): string {
    const { command, edges, endsEarly } = this.data;
    const words = [command];
    if (pattern) words.push("--thread", shellWord(pattern));
    if (edges[from] > 0) words.push("--from", `${edges[from]}s`);
    if (to < edges.length - 1 || endsEarly) words.push("--to", `${edges[to]}s`);
    return words.join(" ");
  }

  /** It takes the place of the page's own table of symbols, or else follows the graph. */
  private showTable(scope: string | null) {
    const whole = document.querySelector<HTMLElement>(`[data-table="${this.data.symbolTable}"]`);
    const wasOpen = (this.table ?? whole)?.hasAttribute("open") ?? false;
    this.table?.remove();
    this.table = scope === null ? null : symbolTable(this.tree, this.graph.unit, scope, whole?.localName !== "section");
    (this.table ?? whole)?.toggleAttribute("open", wasOpen);
    if (whole) whole.hidden = this.table !== null;
    if (this.table) (whole ?? this.element.closest("section"))?.after(this.table);
  }
}
