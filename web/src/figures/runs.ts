import type { RunPlot } from "../data";
import { html, svg } from "../dom";
import { format, formatInterval } from "../units";
import { axisFor, seriesClass, tickLabels, track, verticalLine, whiskers } from "./axis";

// Multiples of the golden ratio spread the dots evenly, and alike on every load.
const jitter = (index: number) => `${18 + 64 * ((0.5 + index * 0.618034) % 1)}%`;

export function runPlot({ groups, unit }: RunPlot): HTMLElement {
  const axis = axisFor(groups.flatMap((group) => [...group.runs, group.mean, group.low, group.high]), unit);
  const write = (value: number) => format(value, unit, 4);
  const rows = groups.map((group, index) => {
    const dots = group.runs.flatMap((value, run) => {
      if (value === null) return [];
      const tip = svg("title", {}, `Run ${run + 1}: ${write(value)}`);
      return svg("circle", { cx: axis.at(value), cy: jitter(run), r: 3.5 }, tip);
    });
    const mean = group.mean === null ? [] : [verticalLine(axis, group.mean, "mean", "15%", "85%")];
    const label = html(
      "div",
      "label",
      html("b", "", group.name),
      html("span", "", group.mean === null ? "" : write(group.mean)),
      html("span", "muted", formatInterval(group, write)),
    );
    return html("div", seriesClass(index), label, track(axis, [...dots, ...whiskers(axis, group), ...mean]));
  });
  return html("div", "", ...rows, tickLabels(axis, "left"));
}
