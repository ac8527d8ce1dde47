// Gives the values of a plot's points in a line below it, for the pointer, a finger or the arrow keys.
import { html } from "../dom";
import { onKeys, takeFocus, within } from "./keys";

export interface Point {
  /** Shares of the area's width and height, from its upper left corner. */
  x: number;
  y: number;
  describe: () => string;
}

/** Its points are in order of `x`. */
export interface Series {
  area: Element;
  points: Point[];
}

const help = "Left and right go from point to point, and up and down to another series.";

function indexOfLeast(values: number[]): number {
  return values.reduce((best, value, index) => (value < values[best] ? index : best), 0);
}

export function withReadout(allSeries: Series[], ...plot: Element[]): HTMLElement {
  const series = allSeries.filter(({ points }) => points.length > 0);
  const ring = html("i", "ring");
  const line = html("p", "readout");
  const element = html("div", "readable", ...plot, ring, line);
  let [row, column] = [0, 0];
  ring.hidden = true;
  line.ariaLive = "polite";
  if (series.length === 0) return element;

  function show(newRow: number, newColumn: number) {
    row = newRow;
    column = within(newColumn, series[row].points.length);
    const { x, y, describe } = series[row].points[column];
    const [area, origin] = [series[row].area.getBoundingClientRect(), element.getBoundingClientRect()];
    ring.style.left = `${area.left - origin.left + x * area.width}px`;
    ring.style.top = `${area.top - origin.top + y * area.height}px`;
    ring.hidden = false;
    line.textContent = describe();
  }

  function showNearest({ clientX, clientY }: PointerEvent) {
    const nearest = series.map(({ area, points }) => {
      const { left, top, width, height } = area.getBoundingClientRect();
      const distances = points.map(({ x, y }) => Math.hypot(left + x * width - clientX, top + y * height - clientY));
      const index = indexOfLeast(distances);
      return { index, distance: distances[index] };
    });
    const best = indexOfLeast(nearest.map(({ distance }) => distance));
    show(best, nearest[best].index);
  }

  function hide() {
    ring.hidden = true;
    line.textContent = "";
  }

  const along = (steps: number) => () => {
    show(row, column + steps);
  };
  const across = (steps: number) => () => {
    const [{ x }, next] = [series[row].points[column], within(row + steps, series.length)];
    if (next !== row) show(next, indexOfLeast(series[next].points.map((point) => Math.abs(point.x - x))));
  };
  takeFocus(element, `Plot. ${help}`);
  onKeys(element, { ArrowLeft: along(-1), ArrowRight: along(1), Home: along(-Infinity), End: along(Infinity), ArrowUp: across(-1), ArrowDown: across(1) });
  element.addEventListener("focus", along(0));
  element.addEventListener("blur", hide);
  element.addEventListener("pointermove", showNearest);
  element.addEventListener("pointerdown", showNearest);
  element.addEventListener("pointerleave", () => {
    if (document.activeElement !== element) hide();
  });
  return element;
}
