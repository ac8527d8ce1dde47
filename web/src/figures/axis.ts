// Plots place everything in percent of their box, so they follow the window's width without being drawn again.
import type { Interval, Unit } from "../data";
import { html, svg } from "../dom";
import { fixed, scaleFor } from "../units";
import { type Point, withReadout } from "./readout";

export interface Axis {
  fraction: (value: number) => number;
  at: (value: number) => string;
  ticks: { value: number; label: string }[];
}

const seriesColours = 6;

export const seriesClass = (index: number) => `series-${index % seriesColours}`;

/** Spans the values with a margin. It includes zero only if they do. */
export function axisFor(values: (number | null)[], unit: Unit, margin = 0.06): Axis {
  const known = values.filter((value) => value !== null);
  let low = known.reduce((x, y) => Math.min(x, y), known.at(0) ?? 0);
  let high = known.reduce((x, y) => Math.max(x, y), low);
  const magnitude = Math.max(-low, high);
  // Values that differ only by rounding count as equal.
  const padding = high - low > magnitude * 1e-9 ? (high - low) * margin : magnitude * 0.05 || 1;
  [low, high] = [low - padding, high + padding];

  const [size, suffix] = scaleFor(magnitude, unit);
  const roughStep = (high - low) / size / 5;
  const power = 10 ** Math.floor(Math.log10(roughStep));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= roughStep) ?? 10);
  const ticks = [];
  for (let i = Math.ceil(low / size / step); i * step * size <= high; i++) {
    ticks.push({ value: i * step * size, label: fixed(i * step, -Math.floor(Math.log10(step) + 1e-9)) + suffix });
  }
  const fraction = (value: number) => (value - low) / (high - low);
  return { fraction, at: (value) => `${100 * fraction(value)}%`, ticks };
}

export function tickLabels(axis: Axis, side: "left" | "bottom"): HTMLElement {
  const labels = axis.ticks.map(({ value, label }) => {
    const element = html("span", "", label);
    element.style[side] = axis.at(value);
    return element;
  });
  return html("div", side === "left" ? "x-ticks" : "y-ticks", ...labels);
}

/** The marks are drawn in a unit square, and `lines` are their points. `below` is the legend. */
export function plotArea(x: Axis, y: Axis, marks: SVGElement[], lines: Point[][], ...below: Element[]): HTMLElement {
  const rules = y.ticks.map(({ value }) => svg("path", { class: "rule", d: `M0 ${1 - y.fraction(value)}h1` }));
  const area = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...rules, ...marks);
  const yLabels = tickLabels(y, "bottom");
  yLabels.style.width = `${Math.max(...y.ticks.map(({ label }) => label.length)) + 0.5}ch`;
  const plot = html("div", "plot", yLabels, area, html("span"), tickLabels(x, "left"));
  return withReadout(lines.map((points) => ({ area, points })), plot, ...below);
}

export function verticalLine(axis: Axis, value: number, className: string, y1 = "0", y2 = "100%"): SVGElement {
  return svg("line", { class: className, x1: axis.at(value), x2: axis.at(value), y1, y2 });
}

/** One row of a plot whose axis is horizontal. */
export function track(axis: Axis, marks: SVGElement[]): SVGElement {
  const element = svg("svg", { class: "track" }, ...axis.ticks.map(({ value }) => verticalLine(axis, value, "rule")));
  for (const mark of marks) element.append(mark);
  return element;
}

export function whiskers(axis: Axis, { low, high }: Interval): SVGElement[] {
  if (low === null || high === null) return [];
  const bar = svg("line", { x1: axis.at(low), x2: axis.at(high), y1: "50%", y2: "50%" });
  const ends = [low, high].map((end) => verticalLine(axis, end, "end", "36%", "64%"));
  return [svg("g", { class: "whiskers" }, bar, ...ends)];
}
