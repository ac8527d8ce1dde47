// What a search, or else a symbol, marks in one tree.
import type { FlameGraph } from "../../data";
import { formatShare } from "../../units";
import { namesMatching } from "./pattern";
import { matchedCost, type Tree } from "./tree";

export interface Marks {
  /** By name; null if nothing is asked for. */
  names: boolean[] | null;
  found: boolean;
  text: string;
}

// It stands for samples without frames, which --include never keeps.
const noStack = "[no stack]";

export function marksFor(data: FlameGraph, tree: Tree, search: string, symbol: string): Marks {
  if (!search && !symbol) return { names: null, found: false, text: "" };
  const names = search
    ? namesMatching(tree.names, search)?.map((matches, name) => matches && tree.names[name] !== noStack)
    : tree.names.map((name) => name === symbol);
  if (!names) return { names: null, found: false, text: "Not a valid pattern" };
  const { a, b } = matchedCost(tree, names);
  if (a + b === 0) {
    const inOtherCase = search && !names.includes(true) && namesMatching(tree.names, `(?i)${search}`)?.includes(true);
    return { names: search ? names : null, found: false, text: inOtherCase ? "No match; begin with (?i) to ignore case" : "No match" };
  }
  const [shareA, shareB] = [formatShare(a, tree.totalA[0]), formatShare(b, tree.totalB[0])];
  const text = data.differential ? `Matched ${shareA} of ${data.aName}, ${shareB} of ${data.bName}` : `Matched ${shareA}`;
  return { names, found: true, text };
}
