import type { Curves } from "../data";
import { legend, svg } from "../dom";
import { format } from "../units";
import { type Axis, axisFor, plotArea, seriesClass } from "./axis";

/** In a unit square. A missing point breaks the line. */
function pathOf({ seconds, values }: Curves["lines"][number], x: Axis, y: Axis): string {
  let connected = false;
  const commands = seconds.map((time, index) => {
    const value = values.at(index) ?? null;
    const continues = connected;
    connected = time !== null && value !== null;
    if (time === null || value === null) return "";
    const point = `${x.fraction(time).toFixed(4)} ${(1 - y.fraction(value)).toFixed(4)}`;
    // A segment of no length makes a lone point show.
    return continues ? `L${point}` : `M${point}h0`;
  });
  return commands.join("");
}

export function curves({ lines, unit }: Curves): HTMLElement {
  const x = axisFor([0, ...lines.flatMap((line) => line.seconds)], "seconds", 0.01);
  const y = axisFor([0, ...lines.flatMap((line) => line.values)], unit, 0.03);
  const groups = [...new Set(lines.map((line) => line.group))];
  const paths = lines.map((line) => svg("path", { class: `curve ${seriesClass(groups.indexOf(line.group))}`, d: pathOf(line, x, y) }));
  const points = lines.map(({ group, seconds, values }) =>
    seconds.flatMap((time, index) => {
      const value = values.at(index) ?? null;
      if (time === null || value === null) return [];
      return { x: x.fraction(time), y: 1 - y.fraction(value), describe: () => `${group} at ${format(time, "seconds")}: ${format(value, unit)}` };
    }),
  );
  return plotArea(x, y, paths, points, legend(groups.map((group, index) => [seriesClass(index), group])));
}
