// The cost over time, from which a range can be chosen by dragging.
import type { Timeline } from "../../data";
import { button, html, svg } from "../../dom";
import { format } from "../../units";
import { numberReader } from "./tree";

const height = 40;

export class TimelineView {
  readonly element: HTMLElement;
  private readonly node: Uint32Array;
  private readonly slice: Uint16Array;
  private readonly cost: Float64Array;
  private readonly bars: SVGElement[];
  private readonly label = html("span", "note");
  private readonly reset = button("All of the time", () => {
    this.choose(0, this.data.slices - 1);
  });

  /** `onChoice` gets each node's own cost within the range. */
  constructor(
    private readonly data: Timeline,
    quantum: number,
    private readonly nodeCount: number,
    private readonly onChoice: (costs: Float64Array) => void,
  ) {
    [this.node, this.slice, this.cost] = [new Uint32Array(data.count), new Uint16Array(data.count), new Float64Array(data.count)];
    const totals = new Float64Array(data.slices);
    const next = numberReader(data.costs);
    for (let i = 0, node = 0; i < data.count; i++) {
      this.node[i] = node += next();
      this.slice[i] = next();
      totals[this.slice[i]] += this.cost[i] = next() * quantum;
    }
    const highest = Math.max(...totals);
    this.bars = [...totals].map((total, x) => {
      const tall = total > 0 ? Math.max(1, (height * total) / highest) : 0;
      return svg("rect", { x, y: height - tall, width: 0.85, height: tall });
    });
    const plot = svg("svg", { viewBox: `0 0 ${String(data.slices)} ${String(height)}`, preserveAspectRatio: "none" }, ...this.bars);
    plot.ariaLabel = "Time line";
    this.element = html("div", "timeline", plot, html("div", "toolbar", this.reset, this.label));
    this.mark(0, data.slices - 1);
    this.listen(plot);
  }

  private listen(plot: SVGElement) {
    let anchor: number | null = null;
    const sliceAt = ({ clientX }: PointerEvent) => {
      const { left, width } = plot.getBoundingClientRect();
      return Math.max(0, Math.min(this.data.slices - 1, Math.floor(((clientX - left) / width) * this.data.slices)));
    };
    const rangeTo = (event: PointerEvent, from: number) => [Math.min(from, sliceAt(event)), Math.max(from, sliceAt(event))] as const;
    plot.addEventListener("pointerdown", (event) => {
      anchor = sliceAt(event);
      plot.setPointerCapture(event.pointerId);
    });
    plot.addEventListener("pointermove", (event) => {
      if (anchor !== null) this.mark(...rangeTo(event, anchor));
    });
    plot.addEventListener("pointerup", (event) => {
      if (anchor !== null) this.choose(...rangeTo(event, anchor));
      anchor = null;
    });
  }

  private mark(first: number, last: number) {
    this.bars.forEach((bar, slice) => bar.classList.toggle("outside", slice < first || slice > last));
    const timeOf = (slice: number) => format(slice * this.data.sliceSeconds, "seconds");
    const isAll = first === 0 && last === this.data.slices - 1;
    this.reset.disabled = isAll;
    this.label.textContent = `${timeOf(first)} to ${timeOf(last + 1)}${isAll ? "; drag across the bars to choose a range" : ""}`;
  }

  private choose(first: number, last: number) {
    this.mark(first, last);
    const costs = new Float64Array(this.nodeCount);
    for (let i = 0; i < this.node.length; i++) {
      if (this.slice[i] >= first && this.slice[i] <= last) costs[this.node[i]] += this.cost[i];
    }
    this.onChoice(costs);
  }
}
