// What each thread did over time. Given a choice, a drag chooses a range and a click on a name chooses threads.
import type { Lane, Lanes } from "../../data";
import { button, html, legend, svg } from "../../dom";
import { format } from "../../units";
import { axisFor, tickLabels } from "../axis";
import { Tooltip } from "../tooltip";

export type Range = [from: number, to: number];

export interface LaneChoice {
  chooseRange: (range: Range) => void;
  /** With `alongside`, the thread joins or leaves those that are chosen. */
  chooseThread: (name: string, alongside: boolean) => void;
}

export interface Marks {
  ranges: (Range | undefined)[];
  threads: string[];
}

const fullHeight = 1000;
const titles = new Map([["io", "I/O"], ["queue", "waiting for a thread"], ["no CPU", "waiting for a CPU"], ["runtime", "the runtime's own"]]);

const classOf = (series: string) => `lane-${series.replace(/\W/g, "-")}`;
const titleOf = (series: string) => titles.get(series) ?? series;
/** The threads of a pool differ at the end. */
const shortened = (name: string) => (name.length > 26 ? `${name.slice(0, 10)}…${name.slice(-14)}` : name);
const slicesOf = (lane: Lane) => lane.series.at(0)?.heights.length ?? 1;

function plotOf(lane: Lane): SVGElement {
  const below = new Array<number>(slicesOf(lane)).fill(0);
  const paths = lane.series.map(({ name, heights }) => {
    let outline = "";
    for (let start = 0, end = 1; start < heights.length; start = end++) {
      if (heights[start] === 0) continue;
      while (heights[end] === heights[start] && below[end] === below[start]) end++;
      // A brief pause must still show.
      const height = lane.type === "memory" ? heights[start] : Math.max(heights[start], 60);
      outline += `M${start} ${fullHeight - below[start]}H${end}v${-height}H${start}z`;
    }
    heights.forEach((height, slice) => (below[slice] += height));
    return svg("path", { class: classOf(name), d: outline });
  });
  return svg("svg", { viewBox: `0 0 ${slicesOf(lane)} ${fullHeight}`, preserveAspectRatio: "none", "aria-hidden": "true" }, ...paths);
}

export class LanesView {
  readonly element: HTMLElement;
  private readonly area: HTMLElement;
  private readonly tooltip = new Tooltip();
  private readonly rows = new Map<Lane, HTMLElement>();
  private readonly bands = [html("div", "lanes-range", html("b")), html("div", "lanes-range compared", html("b"))];
  private readonly ruler: HTMLElement;
  private marks: Marks = { ranges: [], threads: [] };

  constructor(
    private readonly data: Lanes,
    private readonly choice?: LaneChoice,
  ) {
    this.ruler = tickLabels(axisFor([data.from, data.to], "seconds", 0), "left");
    for (const lane of data.lanes) this.rows.set(lane, this.row(lane));
    const rowsOf = (types: string[]) => [...this.rows].flatMap(([lane, row]) => (types.includes(lane.type) ? [row] : []));
    this.area = html(
      "div",
      choice ? "lanes-area choosable" : "lanes-area",
      html("div", "lanes-fixed", html("div", "lane", html("span"), this.ruler), ...rowsOf(["memory", "pauses"])),
      html("div", "lanes-list", ...rowsOf(["thread", "others"])),
      ...this.bands,
    );
    const isVisible = ({ heights }: Lane["series"][number], lane: Lane) => heights.some((height) => height > (lane.type === "memory" ? 30 : 0));
    const names = new Set([...data.lanes].reverse().flatMap((lane) => lane.series.filter((one) => isVisible(one, lane)).map((one) => one.name)));
    this.element = html("div", "", this.area, legend([...names].map((name) => [classOf(name), titleOf(name)])), this.tooltip.element);
    new ResizeObserver(() => {
      this.mark(this.marks);
    }).observe(this.ruler);
  }

  /** A second range is the baseline, A, that the first is compared with. */
  mark(marks: Marks) {
    this.marks = marks;
    const { from, to } = this.data;
    const left = this.ruler.getBoundingClientRect().left - this.area.getBoundingClientRect().left;
    const x = (time: number) => left + this.ruler.clientWidth * Math.min(1, Math.max(0, (time - from) / (to - from)));
    this.bands.forEach((band, index) => {
      const range = marks.ranges.at(index);
      band.hidden = !range || range[1] < from || range[0] > to;
      if (range) Object.assign(band.style, { left: `${x(range[0])}px`, width: `${x(range[1]) - x(range[0])}px` });
      band.children[0].textContent = marks.ranges.length > 1 ? "BA"[index] : "";
    });
    for (const [lane, row] of this.rows) {
      const isChosen = lane.type === "thread" && marks.threads.includes(lane.name);
      row.classList.toggle("unchosen", marks.threads.length > 0 && !isChosen && lane.threads > 0);
      if (row.firstElementChild instanceof HTMLButtonElement) row.firstElementChild.ariaPressed = String(isChosen);
    }
  }

  private row(lane: Lane): HTMLElement {
    const label = lane.threads > 1 ? `${lane.name} ×${lane.threads}` : lane.name;
    const { choice } = this;
    const isChoosable = choice && lane.type === "thread" && lane.name !== "";
    const name = isChoosable ? button(shortened(label), (event) => {
      choice.chooseThread(lane.name, event.ctrlKey || event.metaKey || event.shiftKey);
    }) : html("span", "", label);
    name.title = label;
    const plot = plotOf(lane);
    plot.addEventListener("pointermove", (event) => {
      this.describe(lane, event);
    });
    plot.addEventListener("pointerleave", () => {
      this.tooltip.hide();
    });
    if (choice) this.listenForDrags(plot, choice);
    return html("div", `lane ${lane.type}`, name, plot);
  }

  private fractionAt({ clientX }: MouseEvent): number {
    const { left, width } = this.ruler.getBoundingClientRect();
    return Math.min(1, Math.max(0, (clientX - left) / width));
  }

  private timeAt = (event: MouseEvent) => this.data.from + this.fractionAt(event) * (this.data.to - this.data.from);

  private describe(lane: Lane, event: MouseEvent) {
    const slice = Math.min(slicesOf(lane) - 1, Math.floor(this.fractionAt(event) * slicesOf(lane)));
    const facts = lane.series.flatMap(({ name, heights }) => {
      const amount = format((heights[slice] * lane.full) / fullHeight, lane.unit, 2);
      return heights[slice] > 5 ? [html("dt", "", titleOf(name)), html("dd", "", `about ${amount}`)] : [];
    });
    this.tooltip.show(event, `${lane.name} at ${format(this.timeAt(event), "seconds")}`, html("dl", "", ...facts));
  }

  private listenForDrags(plot: SVGElement, choice: LaneChoice) {
    let start: PointerEvent | undefined;
    let before = this.marks;
    const rangeTo = (event: PointerEvent): Range | undefined => {
      if (!start || Math.abs(event.clientX - start.clientX) < 3) return undefined;
      const times = [this.timeAt(start), this.timeAt(event)];
      return [Math.min(...times), Math.max(...times)];
    };
    const finish = () => {
      start = undefined;
      this.mark(before);
    };
    plot.addEventListener("pointerdown", (event) => {
      [start, before] = [event, this.marks];
      plot.setPointerCapture(event.pointerId);
    });
    plot.addEventListener("pointermove", (event) => {
      const range = rangeTo(event);
      if (range) this.mark({ ...before, ranges: [...before.ranges.slice(0, -1), range] });
    });
    plot.addEventListener("pointercancel", finish);
    plot.addEventListener("pointerup", (event) => {
      const range = rangeTo(event);
      finish();
      if (range && range[0] < range[1]) choice.chooseRange(range);
    });
  }
}

export const lanes = (data: Lanes): HTMLElement => new LanesView(data).element;
