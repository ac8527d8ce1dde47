// Chooses threads by a pattern, as --thread does, and offers the patterns of the busiest threads and pools.
import type { Timeline } from "../../data";
import { html, searchBox } from "../../dom";
import { formatShare } from "../../units";
import type { Choose } from "./choices";
import { escaped, namesMatching } from "./pattern";

type Threads = Timeline["threads"];

const mostOffers = 100;

export function threadsMatching(threads: Threads, pattern: string): boolean[] {
  const byName = namesMatching(threads.map(([name]) => name), pattern);
  return threads.map(([, id], index) => byName?.[index] === true || String(id) === pattern);
}

/** A command takes one --thread, so this one must keep within that of the page's own command too. */
export function patternForCommand({ threads, threadPattern }: Timeline, pattern: string, passes: boolean[]): string {
  if (!passes.includes(false)) return threadPattern;
  if (!threadPattern || threads.some(([, id]) => String(id) === pattern)) return pattern;
  const names = new Set(threads.filter((_, index) => passes[index]).map(([name]) => escaped(name)));
  return `^(${[...names].join("|")})$`;
}

/** The costliest first. A pool is the threads whose names differ only in numbers. */
function offers(threads: Threads, costs: Float64Array): HTMLOptionElement[] {
  const groups = new Map<string, { label: string; cost: number; names: Set<string> }>();
  const add = (pattern: string, label: string, index: number) => {
    const group = groups.get(pattern) ?? { label, cost: 0, names: new Set() };
    group.cost += costs[index];
    group.names.add(threads[index][0]);
    groups.set(pattern, group);
  };
  threads.forEach(([name], index) => {
    add(`^${escaped(name)}$`, name, index);
    if (/\d/.test(name)) add(`^${escaped(name).replace(/\d+/g, "\\d+")}$`, name.replace(/\d+/g, "*"), index);
  });
  const whole = costs.reduce((x, y) => x + y);
  return [...groups]
    .filter(([, { label, names }]) => names.size > 1 || names.has(label))
    .sort(([, x], [, y]) => y.cost - x.cost)
    .slice(0, mostOffers)
    .map(([pattern, { label, cost }]) => new Option(`${label || "[unnamed]"} (${formatShare(cost, whole)})`, pattern));
}

export class ThreadPicker {
  readonly controls: HTMLElement[];
  private readonly list: HTMLSelectElement;
  private readonly typed = new Option("By pattern");
  private readonly box: HTMLInputElement;

  constructor(threads: Threads, costs: Float64Array, choose: Choose) {
    this.list = html("select", "", new Option("All threads", ""), ...offers(threads, costs), this.typed);
    this.list.ariaLabel = "Threads";
    this.list.addEventListener("change", () => {
      choose({ thread: this.list.value });
    });
    this.typed.hidden = this.typed.disabled = true;
    this.box = searchBox("Thread pattern or id", (thread) => {
      choose({ thread }, thread && this.list.value ? "replace" : "push");
    });
    this.controls = [this.list, this.box];
  }

  show(pattern: string) {
    this.list.value = this.typed.value = pattern;
    if (this.box.value.trim() !== pattern) this.box.value = pattern;
  }
}
