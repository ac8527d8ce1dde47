import { chosen, followAddress, remember } from "../../address";
import type { Treemap } from "../../data";
import { button, html } from "../../dom";
import { format, formatShare } from "../../units";
import { onKeys } from "../keys";
import { Tooltip } from "../tooltip";
import { type Box, squarify } from "./squarify";

const titleHeight = 18;
const margin = 2;
const smallestSide = 3;
const colours = 6;
const help = "Down goes into a tile, up out of it, and left and right to its neighbours. Enter zooms in, and Escape out.";

export interface TreemapOptions {
  /** The address of the view that inspects the object at this address in the heap. */
  objectLink?: (address: string) => string;
}

interface Item {
  index: number;
  name: string;
  field: string;
  address: string;
  total: number;
  parent?: Item;
  children: Item[];
}

/** The whole comes first. */
function buildItems(data: Treemap): Item[] {
  const items: Item[] = [];
  for (const [parentIndex, name, field, total, address] of data.nodes) {
    const item: Item = { index: items.length, name, field, address, total: total ?? 0, parent: items.at(parentIndex), children: [] };
    if (item.total > 0) item.parent?.children.push(item);
    items.push(item);
  }
  for (const item of items) item.children.sort((a, b) => b.total - a.total);
  return items.length > 0 ? items : [{ index: 0, name: "nothing", field: "", address: "", total: 0, children: [] }];
}

const titleOf = ({ field, name }: Item) => (field ? `${field}: ${name}` : name);

/** A tile has little room, and packages say least. */
const withoutPackages = (name: string) => name.replace(/\b(?:[a-z]\w*\.)+(?=[A-Z])/, "");

/** Tiles of one class have one colour, whatever their number or length, unless that is their parent's. */
function colourOf({ name, parent }: Item): number {
  let hash = 0;
  for (const letter of name.replace(/^[\d,]+ x |\d+| [("{].*/g, "")) hash = (hash * 31 + letter.charCodeAt(0)) % 9973;
  return (parent && colourOf(parent) === hash % colours ? hash + 1 : hash) % colours;
}

export function treemap(data: Treemap, { objectLink }: TreemapOptions = {}): HTMLElement {
  const items = buildItems(data);
  const whole = items[0];
  const area = html("div", "tiles");
  const trail = html("nav", "toolbar trail");
  const tooltip = new Tooltip();
  const element = html("div", "", trail, area, html("p", "note keys", help), tooltip.element);
  const tiles = new Map<Item, HTMLElement>();
  let shown = whole;
  /** The one tile at which the Tab key stops. */
  let current = whole;

  function describe(item: Item): HTMLElement {
    const size = `${format(item.total, data.unit)}, ${formatShare(item.total, whole.total)} of ${whole.name}`;
    return html("div", "", size, html("div", "muted", item.address));
  }

  function makeCurrent(item: Item) {
    tiles.get(current)?.setAttribute("tabindex", "-1");
    current = item;
    tiles.get(current)?.setAttribute("tabindex", "0");
  }

  function tile(item: Item, box: Box): HTMLElement {
    const face = button("", () => {
      zoom(item);
    });
    face.className = `tile colour${colourOf(item)}`;
    face.ariaLabel = `${titleOf(item)}, ${format(item.total, data.unit)}`;
    face.tabIndex = -1;
    Object.assign(face.style, { left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px`, height: `${box.height}px` });
    if (box.width > 40 && box.height >= titleHeight) {
      const field = item.field ? [html("b", "", item.field), " "] : [];
      face.append(html("span", "", ...field, withoutPackages(item.name), html("small", "", format(item.total, data.unit))));
    }
    face.addEventListener("mousemove", (event) => {
      tooltip.show(event, titleOf(item), describe(item));
    });
    face.addEventListener("focus", () => {
      makeCurrent(item);
      if (face.matches(":focus-visible")) tooltip.showAt(face, titleOf(item), describe(item));
    });
    return face;
  }

  function draw(takesFocus = area.contains(document.activeElement)) {
    tiles.clear();
    const pending: [Item, Box][] = [[shown, { x: 0, y: 0, width: area.clientWidth, height: area.clientHeight }]];
    // Children are added behind their parents, and so lie on top of them.
    for (const [item, box] of pending) {
      if (!(box.width >= smallestSide && box.height >= smallestSide)) continue;
      tiles.set(item, tile(item, box));
      const inner = { x: box.x + margin, y: box.y + titleHeight, width: box.width - 2 * margin, height: box.height - titleHeight - margin };
      if (inner.width < 40 || inner.height < titleHeight) continue;
      const areas = item.children.map((child) => (child.total / item.total) * inner.width * inner.height);
      squarify(areas, inner).forEach((childBox, index) => pending.push([item.children[index], childBox]));
    }
    area.replaceChildren(...tiles.values());
    makeCurrent(tiles.has(current) ? current : shown);
    if (takesFocus) tiles.get(current)?.focus({ preventScroll: true });
  }

  function aboutObject({ address }: Item): HTMLElement[] {
    if (!address) return [];
    return [objectLink ? Object.assign(html("a", "", `Inspect ${address}`), { href: objectLink(address) }) : html("span", "note", address)];
  }

  function show(item: Item) {
    const hadFocus = element.contains(document.activeElement);
    shown = item;
    const steps: HTMLElement[] = [];
    for (let step: Item | undefined = item; step; step = step.parent) {
      const target = step;
      const crumb = button(step.field || withoutPackages(step.name), () => {
        zoom(target);
      });
      crumb.title = titleOf(step);
      crumb.disabled = step === item;
      steps.unshift(crumb);
    }
    trail.replaceChildren(...steps, ...aboutObject(item));
    tooltip.hide();
    draw(hadFocus);
  }

  function zoom(item: Item) {
    show(item);
    remember({ tile: item === whole ? "" : String(item.index) });
  }

  const go = (find: () => Item | undefined) => () => {
    const item = find();
    if (item) tiles.get(item)?.focus();
  };
  const neighbour = (steps: number) => () => {
    const drawn = current.parent?.children.filter((item) => tiles.has(item)) ?? [];
    return drawn.find((_, index) => index === drawn.indexOf(current) + steps);
  };
  onKeys(area, {
    ArrowDown: go(() => current.children.at(0)),
    ArrowUp: go(() => current.parent),
    ArrowLeft: go(neighbour(-1)),
    ArrowRight: go(neighbour(1)),
    Escape: () => {
      zoom(shown.parent ?? whole);
    },
  });
  for (const type of ["mouseleave", "focusout"]) {
    area.addEventListener(type, () => {
      tooltip.hide();
    });
  }
  new ResizeObserver(() => {
    draw();
  }).observe(area);
  followAddress(element, () => {
    show(items.find(({ index }) => String(index) === chosen("tile")) ?? whole);
  });
  return element;
}
