import type { Trends } from "../data";
import { html, legend, svg } from "../dom";
import { format, formatInterval } from "../units";
import { axisFor, plotArea, seriesClass } from "./axis";

export function trends({ lines, unit, xName }: Trends): HTMLElement {
  const points = lines.flatMap((line) => line.points);
  const x = axisFor([0, ...points.map((point) => point.x)], "number", 0.02);
  const y = axisFor([0, ...points.flatMap(({ value, low, high }) => [value, low, high])], unit, 0.03);
  const groups = [...new Set(lines.map((line) => line.group))];
  const at = (across: number, up: number) => `${x.fraction(across).toFixed(4)} ${(1 - y.fraction(up)).toFixed(4)}`;
  const write = (value: number) => format(value, unit);

  const known = lines.map((line) => line.points.flatMap((point) => (point.value === null ? [] : { ...point, value: point.value })));
  const marks = lines.flatMap(({ group, dashed }, line) => {
    const colour = seriesClass(groups.indexOf(group));
    const course = known[line].map((point, index) => `${index === 0 ? "M" : "L"}${at(point.x, point.value)}`).join("");
    const dots = known[line].flatMap((point) => {
      const bar = `M${at(point.x, point.low ?? point.value)}L${at(point.x, point.high ?? point.value)}`;
      return [svg("path", { class: `bar ${colour}`, d: bar }), svg("path", { class: `dot ${colour}`, d: `M${at(point.x, point.value)}h0` })];
    });
    return [svg("path", { class: `curve ${colour}${dashed ? " dashed" : ""}`, d: course }), ...dots];
  });
  const readable = lines.map(({ group, dashed }, line) =>
    known[line].map((point) => ({
      x: x.fraction(point.x),
      y: 1 - y.fraction(point.value),
      describe: () => `${group}${dashed ? " (dashed)" : ""}, ${point.x} ${xName}: ${write(point.value)} (${formatInterval(point, write)})`,
    })),
  );
  const key = legend(groups.map((group, index) => [seriesClass(index), group]));
  return plotArea(x, y, marks, readable, html("div", "note x-name", xName), key);
}
