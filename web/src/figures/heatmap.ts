import type { HeatMap } from "../data";
import { html, legend, svg } from "../dom";
import { format, formatCount, formatShare } from "../units";
import { onKeys, takeFocus, within } from "./keys";
import { Tooltip } from "./tooltip";

type Row = HeatMap["rows"][number];

/** The least share of all samples for each level of heat. */
const levels = [
  [0, "under 0.01%"],
  [0.0001, "0.01%"],
  [0.001, "0.1%"],
  [0.01, "1%"],
  [0.1, "10% or more"],
] as const;

const help = "Arrow keys go from cell to cell, and Page Down to the next hottest.";

const hex = (address: bigint) => `0x${address.toString(16)}`;

/** Rows that follow each other in memory. */
function stretchesOf({ rows, cellBytes }: HeatMap): Row[][] {
  const stretches: Row[][] = [];
  let next: bigint | undefined;
  for (const row of rows) {
    if (BigInt(row.address) !== next) stretches.push([]);
    stretches.at(-1)?.push(row);
    next = BigInt(row.address) + BigInt(row.kinds.length * cellBytes);
  }
  return stretches;
}

export function heatMap(data: HeatMap): HTMLElement {
  const total = data.rows.flatMap((row) => row.sampled).reduce((sum, [, samples]) => sum + samples, 0);
  const rowHeight = Math.max(4, Math.min(18, Math.floor(720 / data.rows.length)));
  const tooltip = new Tooltip();
  const kindClass = (kind: number) => (kind === data.kinds.length - 1 ? "kind-none" : `kind-${kind}`);

  /** One path for each colour keeps a map of a thousand rows quick. */
  function paths(rows: Row[]): SVGElement[] {
    const cells = new Map<string, string[]>();
    rows.forEach((row, y) => {
      const classes = Array.from(row.kinds, (kind) => kindClass(Number(kind)));
      for (const [x, samples] of row.sampled) classes[x] = `heat-${levels.filter(([least]) => samples >= least * total).length - 1}`;
      classes.forEach((name, x) => {
        if (!cells.has(name)) cells.set(name, []);
        cells.get(name)?.push(`M${x} ${y}h1v${1 - 1 / rowHeight}h-1z`);
      });
    });
    return [...cells].map(([name, outlines]) => svg("path", { class: name, d: outlines.join("") }));
  }

  function describe(row: Row, column: number): [title: string, content: Node] {
    const sampled = row.sampled.find(([x]) => x === column);
    const heat = sampled ? [`Samples: ${formatCount(sampled[1])} (${formatShare(sampled[1], total)}). Hottest: ${sampled[2]}`] : [];
    const kind = html("div", "muted", `Most of these ${format(data.cellBytes, "bytes", 2)}: ${data.kinds[Number(row.kinds[column])]}`);
    return [hex(BigInt(row.address) + BigInt(column * data.cellBytes)), html("div", "", ...heat, kind)];
  }

  const places = new Map<Row, { picture: SVGElement; y: number }>();

  function stretch(rows: Row[]): HTMLElement {
    const columns = rows[0].kinds.length;
    const picture = svg("svg", { viewBox: `0 0 ${columns} ${rows.length}`, preserveAspectRatio: "none" }, ...paths(rows));
    picture.style.height = `${rows.length * rowHeight}px`;
    rows.forEach((row, y) => places.set(row, { picture, y }));
    picture.addEventListener("mousemove", (event) => {
      const box = picture.getBoundingClientRect();
      const index = (fraction: number, count: number) => within(Math.floor(fraction * count), count);
      tooltip.show(event, ...describe(rows[index((event.clientY - box.top) / box.height, rows.length)], index((event.clientX - box.left) / box.width, columns)));
    });
    picture.addEventListener("mouseleave", () => {
      tooltip.hide();
    });
    // Many lone rows have no room for labels.
    const label = rows.length * rowHeight >= 12 ? rows[0].address : "";
    return html("div", "stretch", html("span", "address", label), picture);
  }

  /** The cursor starts on the hottest cell. */
  function readByKeys(map: HTMLElement) {
    const byHeat = data.rows.flatMap((row, y) => row.sampled.map(([x, samples]) => ({ x, y, samples }))).sort((a, b) => b.samples - a.samples);
    const cursor = svg("rect", { class: "cursor", width: 1, height: 1 });
    let [rank, at] = [0, { x: byHeat.at(0)?.x ?? 0, y: byHeat.at(0)?.y ?? 0 }];

    function moveTo(x: number, y: number) {
      at = { x: within(x, data.rows[0].kinds.length), y: within(y, data.rows.length) };
      const place = places.get(data.rows[at.y]);
      cursor.setAttribute("x", String(at.x));
      cursor.setAttribute("y", String(place?.y));
      place?.picture.append(cursor);
      cursor.scrollIntoView({ block: "nearest" });
      tooltip.showAt(cursor, ...describe(data.rows[at.y], at.x));
    }
    const step = (right: number, down: number) => () => {
      moveTo(at.x + right, at.y + down);
    };
    const cooler = (ranks: number) => () => {
      rank = within(rank + ranks, byHeat.length);
      const { x, y } = byHeat.at(rank) ?? at;
      moveTo(x, y);
    };
    takeFocus(map, `Heat map. ${help}`);
    tooltip.element.ariaLive = "polite";
    onKeys(map, { ArrowLeft: step(-1, 0), ArrowRight: step(1, 0), ArrowUp: step(0, -1), ArrowDown: step(0, 1), PageDown: cooler(1), PageUp: cooler(-1) });
    map.addEventListener("focus", () => {
      if (map.matches(":focus-visible")) moveTo(at.x, at.y);
    });
    map.addEventListener("blur", () => {
      cursor.remove();
      tooltip.hide();
    });
  }

  const map = html("div", "stretches", ...stretchesOf(data).map(stretch));
  if (data.rows.length > 0) readByKeys(map);
  const heats = legend(levels.map(([, label], level) => [`heat-${level}`, label]));
  heats.prepend(html("li", "", "Share of samples:"));
  const kinds = legend(data.kinds.map((name, kind) => [kindClass(kind), name]));
  return html("div", "", map, heats, kinds, html("p", "note keys", help), tooltip.element);
}
