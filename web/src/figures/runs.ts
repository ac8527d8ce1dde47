import type { RunPlot } from "../data";
import { html, svg } from "../dom";
import { format, formatInterval } from "../units";
import { axisFor, seriesClass, tickLabels, track, verticalLine, whiskers } from "./axis";
import { withReadout } from "./readout";

// Multiples of the golden ratio spread the dots evenly, and alike on every load.
const jitter = (index: number) => 0.18 + 0.64 * ((0.5 + index * 0.618034) % 1);

export function runPlot({ groups, unit }: RunPlot): HTMLElement {
  const axis = axisFor(groups.flatMap((group) => [...group.runs, group.mean, group.low, group.high]), unit);
  const write = (value: number) => format(value, unit, 4);
  const rows = groups.map((group, index) => {
    const points = group.runs.flatMap((value, run) =>
      value === null ? [] : { x: axis.fraction(value), y: jitter(run), describe: () => `${group.name}, run ${run + 1}: ${write(value)}` },
    );
    points.sort((a, b) => a.x - b.x);
    const dots = points.map(({ x, y }) => svg("circle", { cx: `${100 * x}%`, cy: `${100 * y}%`, r: 3.5 }));
    const mean = group.mean === null ? [] : [verticalLine(axis, group.mean, "mean", "15%", "85%")];
    const label = html(
      "div",
      "label",
      html("b", "", group.name),
      html("span", "", group.mean === null ? "" : write(group.mean)),
      html("span", "muted", formatInterval(group, write)),
    );
    const area = track(axis, [...dots, ...whiskers(axis, group), ...mean]);
    return { area, points, element: html("div", seriesClass(index), label, area) };
  });
  return withReadout(rows, ...rows.map((row) => row.element), tickLabels(axis, "left"));
}
