// The words around a flame graph: its legend, and the facts of a frame.
import type { FlameGraph } from "../../data";
import { html, legend } from "../../dom";
import { format, formatChange, formatShare } from "../../units";
import type { Frame } from "./frames";
import { kinds, type Tree } from "./tree";

const kindLabels = ["Other", "Java", "Interpreted", "Inlined", "Native", "Kernel", "Ruby"];

export function flameLegend(data: FlameGraph, tree: Tree): HTMLElement {
  if (data.differential) {
    return legend([
      ["flame-more", `More in ${data.bName}`],
      ["flame-less", `Less in ${data.bName}`],
      ["flame-same", "About the same"],
      ["flame-only-b", `New: only in ${data.bName}`],
      ["flame-only-a", `Vanished: only in ${data.aName}`],
    ]);
  }
  const present = [...new Set(tree.kind.subarray(1))].sort((x, y) => x - y);
  return legend(present.map((kind) => [`flame-${kinds[kind]}`, kindLabels[kind]]));
}

export function amountText(data: FlameGraph, cost: number): string {
  const noun = data.unit === "samples" ? (cost === 1 ? " sample" : " samples") : "";
  return format(cost, data.unit) + noun;
}

const costText = (data: FlameGraph, cost: number, whole: number) => `${amountText(data, cost)} (${formatShare(cost, whole)})`;

function changeText(data: FlameGraph, { a, b }: Frame): string {
  const relative = a === 0 ? "new" : b === 0 ? "vanished" : (b > a ? "+" : "") + formatShare(b - a, a);
  return a === b ? "none" : `${formatChange(b - a, data.unit)} (${relative})`;
}

export function frameFacts(data: FlameGraph, tree: Tree, frame: Frame, inverted: boolean): [title: string, value: string][] {
  const facts: [string, string][] = [[data.differential ? data.aName : "Total", costText(data, frame.a, tree.totalA[0])]];
  if (data.differential) {
    facts.push([data.bName, costText(data, frame.b, tree.totalB[0])], ["Change", changeText(data, frame)]);
  } else if (!inverted) {
    const self = frame.children().reduce((rest, child) => rest - child.a, frame.a);
    facts.push(["Self", costText(data, Math.round(self / data.quantum) * data.quantum, tree.totalA[0])]);
  }
  if (frame.kind > 0) facts.push(["Kind", kindLabels[frame.kind]]);
  return facts;
}

export function factList(facts: [string, string][]): HTMLElement {
  return html("dl", "", ...facts.flatMap(([title, value]) => [html("dt", "", title), html("dd", "", value)]));
}
