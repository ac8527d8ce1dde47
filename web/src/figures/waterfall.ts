import type { Waterfall } from "../data";
import { breakable, html, legend, note, svg } from "../dom";
import { format, formatChange, formatInterval } from "../units";
import { axisFor, tickLabels, track, verticalLine, whiskers } from "./axis";

function row(className: string, name: string, plot: Element, value = "", interval = ""): HTMLElement {
  const numbers = [html("span", "value", value), html("span", "interval muted", interval)];
  return html("div", `step ${className}`, html("span", "name", ...breakable(name)), plot, ...numbers);
}

/** Each step with the running totals before and after it, and its interval on the same scale. */
function accumulate(start: number, steps: Waterfall["steps"]) {
  let total = start;
  return steps.map((step) => {
    const before = total;
    total += step.delta ?? 0;
    const shifted = (offset: number | null) => (offset === null ? null : before + offset);
    return { step, before, after: total, low: shifted(step.low), high: shifted(step.high) };
  });
}

export function waterfall(data: Waterfall): HTMLElement {
  const start = data.start ?? 0;
  const bars = accumulate(start, data.steps);
  const axis = axisFor([start, ...bars.flatMap((bar) => [bar.after, bar.low, bar.high])], data.unit);
  const change = (value: number) => formatChange(value, data.unit);

  // Totals are points: on an axis that leaves out zero, the length of a bar would mislead.
  const total = (name: string, value: number, y1: string, y2: string) => {
    const point = svg("circle", { cx: axis.at(value), cy: "50%", r: 5 });
    return row("total", name, track(axis, [verticalLine(axis, value, "link", y1, y2), point]), format(value, data.unit, 4));
  };
  const steps = bars.map((bar) => {
    const { step, before, after } = bar;
    const width = `${100 * Math.abs(axis.fraction(after) - axis.fraction(before))}%`;
    const marks = [
      verticalLine(axis, before, "link", "0", "50%"),
      verticalLine(axis, after, "link", "50%", "100%"),
      svg("rect", { x: axis.at(Math.min(before, after)), width, y: "20%", height: "60%", rx: 2 }),
      ...whiskers(axis, bar),
    ];
    const tone = step.significant ? (after > before ? "more" : "less") : "unsure";
    return row(tone, step.name, track(axis, marks), step.delta === null ? "" : change(step.delta), formatInterval(step, change));
  });
  const rows = [
    total(data.startName, start, "50%", "100%"),
    ...steps,
    total(data.endName, bars.at(-1)?.after ?? start, "0", "50%"),
    row("ticks", "", tickLabels(axis, "left")),
  ];
  const key = legend([["more", "Costs more"], ["less", "Costs less"], ["unsure", "Not significant, or without an interval"]]);
  const looksSure = data.steps.some(({ significant, low, high }) => !significant && (low ?? 0) * (high ?? 0) > 0);
  const caveat = note(looksSure ? "Significance allows for the number of parts, so an interval that misses zero is not always enough." : "");
  return html("div", "", html("div", "steps", ...rows), key, ...caveat);
}
