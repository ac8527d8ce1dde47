import type { Treemap } from "../../data";
import { button, html } from "../../dom";
import { format, formatShare } from "../../units";
import { Tooltip } from "../tooltip";
import { type Box, squarify } from "./squarify";

const titleHeight = 18;
const margin = 2;
const smallestSide = 3;
const colours = 6;

interface Item {
  name: string;
  detail: string;
  total: number;
  parent?: Item;
  children: Item[];
}

function buildTree(data: Treemap): Item {
  const items: Item[] = [];
  for (const [parentIndex, name, detail, total] of data.nodes) {
    const item: Item = { name, detail, total: total ?? 0, parent: items.at(parentIndex), children: [] };
    if (item.total > 0) item.parent?.children.push(item);
    items.push(item);
  }
  for (const item of items) item.children.sort((a, b) => b.total - a.total);
  return items.at(0) ?? { name: "nothing", detail: "", total: 0, children: [] };
}

/** A tile has little room, and packages say least. */
const withoutPackages = (name: string) => name.replace(/\b(?:[a-z]\w*\.)+(?=[A-Z])/, "");

/** Tiles of one class have one colour, whatever their number or length. */
function colourOf(name: string): number {
  let hash = 0;
  for (const letter of name.replace(/^[\d,]+ x |\d+| [("{].*/g, "")) hash = (hash * 31 + letter.charCodeAt(0)) % 9973;
  return hash % colours;
}

export function treemap(data: Treemap): HTMLElement {
  const whole = buildTree(data);
  const area = html("div", "tiles");
  const trail = html("nav", "toolbar");
  const tooltip = new Tooltip();
  let shown = whole;

  function describe(item: Item): HTMLElement {
    const size = `${format(item.total, data.unit)}, ${formatShare(item.total, whole.total)} of ${whole.name}`;
    return html("div", "", size, html("div", "muted", item.detail));
  }

  function tile(item: Item, box: Box): HTMLElement {
    const element = button("", () => {
      zoom(item);
    });
    element.className = `tile colour${colourOf(item.name)}`;
    element.ariaLabel = `${item.name}, ${format(item.total, data.unit)}`;
    Object.assign(element.style, { left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px`, height: `${box.height}px` });
    if (box.width > 40 && box.height >= titleHeight) {
      element.append(html("span", "", withoutPackages(item.name), html("small", "", format(item.total, data.unit))));
    } else {
      element.tabIndex = -1;
    }
    element.addEventListener("mousemove", (event) => {
      tooltip.show(event, item.name, describe(item));
    });
    return element;
  }

  function draw() {
    const tiles: HTMLElement[] = [];
    const pending: [Item, Box][] = [[shown, { x: 0, y: 0, width: area.clientWidth, height: area.clientHeight }]];
    // Children are added behind their parents, and so lie on top of them.
    for (const [item, box] of pending) {
      if (!(box.width >= smallestSide && box.height >= smallestSide)) continue;
      tiles.push(tile(item, box));
      const inner = { x: box.x + margin, y: box.y + titleHeight, width: box.width - 2 * margin, height: box.height - titleHeight - margin };
      if (inner.width < 40 || inner.height < titleHeight) continue;
      const areas = item.children.map((child) => (child.total / item.total) * inner.width * inner.height);
      squarify(areas, inner).forEach((childBox, index) => pending.push([item.children[index], childBox]));
    }
    area.replaceChildren(...tiles);
  }

  function zoom(item: Item) {
    shown = item;
    const steps: HTMLElement[] = [];
    for (let step: Item | undefined = item; step; step = step.parent) {
      const target = step;
      const element = button(withoutPackages(step.name), () => {
        zoom(target);
      });
      element.disabled = step === item;
      steps.unshift(element);
    }
    trail.replaceChildren(...steps, html("span", "note", item.detail));
    tooltip.hide();
    draw();
  }

  area.addEventListener("mouseleave", () => {
    tooltip.hide();
  });
  new ResizeObserver(draw).observe(area);
  zoom(whole);
  return html("div", "", trail, area, tooltip.element);
}
