// The cost over time, from which a range can be chosen by dragging, or by keyboard at its two ends.
import { button, html, svg } from "../../dom";
import { axisFor, tickLabels } from "../axis";

/** Indexes of edges. */
export type Range = [from: number, to: number];

const keySteps: Record<string, number | undefined> = {
  ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity,
};

const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(high, value));

export class TimelineView {
  readonly element: HTMLElement;
  readonly reset = button("All of the time", () => {
    this.onChoice(this.whole, "push");
  });
  private readonly whole: Range;
  private range: Range;
  private readonly bars = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" });
  private readonly window = html("div", "window");
  private readonly handles = [this.handle("From", 0), this.handle("To", 1)];

  constructor(
    private readonly edges: number[],
    private readonly onChoice: (range: Range, how: "push" | "replace") => void,
  ) {
    this.range = this.whole = [0, edges.length - 1];
    const plot = html("div", "bars", this.bars, html("div", "veil", this.window), ...this.handles);
    Object.assign(plot, { role: "group", ariaLabel: "Time line", title: "Drag to choose a range" });
    const axis = axisFor([edges[0], edges[edges.length - 1]], "seconds", 0);
    this.element = html("div", "timeline", plot, tickLabels(axis, "left"));
    this.listen(plot);
  }

  /** By slice: the cost of all threads, and of the chosen ones. */
  show(range: Range, all: Float64Array, chosen: Float64Array) {
    const highest = Math.max(...all);
    const path = (className: string, costs: Float64Array) => {
      const bars = [...costs].map((cost, slice) => {
        const [x, tall] = [this.fraction(slice), Math.max(0.03, cost / highest)];
        return cost > 0 ? `M${x} 1v${-tall}h${0.88 * (this.fraction(slice + 1) - x)}V1` : "";
      });
      return svg("path", { class: className, d: bars.join("") });
    };
    this.bars.replaceChildren(path("all", all), path("chosen", chosen));
    this.mark((this.range = range));
  }

  describe(): string {
    const [from, to] = this.range.map((edge) => this.timeText(edge));
    return `${from} to ${to}`;
  }

  /** Only the recording's end is no round number. */
  private timeText(edge: number): string {
    const seconds = this.edges[edge];
    return `${edge === this.whole[1] ? Number(seconds < 0.1 ? seconds.toPrecision(3) : seconds.toFixed(3)) : seconds} s`;
  }

  private fraction(edge: number): number {
    const { edges } = this;
    return (edges[edge] - edges[0]) / (edges[edges.length - 1] - edges[0] || 1);
  }

  private mark(range: Range) {
    const [left, right] = range.map((edge) => 100 * this.fraction(edge));
    Object.assign(this.window.style, { left: `${left}%`, width: `${right - left}%` });
    this.handles.forEach((handle, end) => {
      const seconds = this.edges[range[end]];
      handle.style.left = `${end ? right : left}%`;
      const [ariaValueMin, ariaValueMax] = this.whole.map((edge) => String(this.edges[edge]));
      Object.assign(handle, { ariaValueMin, ariaValueMax, ariaValueNow: String(seconds), ariaValueText: this.timeText(range[end]) });
    });
    this.reset.disabled = range[0] === 0 && range[1] === this.whole[1];
  }

  private handle(label: string, end: 0 | 1): HTMLElement {
    const handle = html("div", "handle");
    Object.assign(handle, { role: "slider", ariaLabel: label, tabIndex: 0 });
    // One step of Back undoes a run of keys.
    let how: "push" | "replace" = "push";
    handle.addEventListener("blur", () => (how = "push"));
    handle.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.onChoice(this.whole, (how = "push"));
      const step = keySteps[event.key];
      if (step === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      const [from, to] = this.range;
      const range: Range = end ? [from, clamp(to + step, from + 1, this.whole[1])] : [clamp(from + step, 0, to - 1), to];
      if (range[end] === this.range[end]) return;
      this.onChoice(range, how);
      how = "replace";
    });
    return handle;
  }

  private listen(plot: HTMLElement) {
    let anchor: number | null = null;
    const sliceAt = ({ clientX }: PointerEvent) => {
      const { left, width } = plot.getBoundingClientRect();
      const before = this.edges.filter((_, edge) => this.fraction(edge) <= (clientX - left) / width).length;
      return clamp(before - 1, 0, this.whole[1] - 1);
    };
    const rangeTo = (event: PointerEvent, from: number): Range => [Math.min(from, sliceAt(event)), Math.max(from, sliceAt(event)) + 1];
    plot.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      // A handle of a chosen range moves its own end.
      const end = this.reset.disabled ? -1 : this.handles.indexOf(event.target as HTMLElement);
      anchor = end < 0 ? sliceAt(event) : end ? this.range[0] : this.range[1] - 1;
      plot.setPointerCapture(event.pointerId);
    });
    plot.addEventListener("pointermove", (event) => {
      if (anchor !== null) this.mark(rangeTo(event, anchor));
    });
    plot.addEventListener("pointerup", (event) => {
      if (anchor !== null) this.onChoice(rangeTo(event, anchor), "push");
    });
    plot.addEventListener("lostpointercapture", () => {
      anchor = null;
      this.mark(this.range);
    });
  }
}
