// The call tree in columns. A parent's index is lower than its children's, so plain loops take the place of recursion.
import type { FlameGraph } from "../../data";

export const kinds = ["other", "java", "interpreted", "inlined", "native", "kernel", "ruby"] as const;

export interface Tree {
  names: string[];
  parent: Uint32Array;
  name: Uint32Array;
  kind: Uint8Array;
  selfA: Float64Array;
  selfB: Float64Array;
  totalA: Float64Array;
  totalB: Float64Array;
  firstChild: Uint32Array; // 0 where there is none
  nextSibling: Uint32Array;
  depth: number;
}

/** Reads the numbers that `pack` in src/report/page_data.cpp wrote. */
export function numberReader(packed: string): () => number {
  const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const digits = Uint8Array.from({ length: 128 }, (_, code) => alphabet.indexOf(String.fromCharCode(code)));
  let position = 0;
  return () => {
    for (let value = 0, scale = 1; ; scale *= 32) {
      const digit = digits[packed.charCodeAt(position++)];
      value += (digit & 31) * scale;
      if (!(digit & 32)) return value;
    }
  };
}

/** The costs of a graph with a time line come from there. */
export function unpack(data: FlameGraph): Tree {
  const count = Math.max(1, data.nodeCount);
  const [parent, name, firstChild, nextSibling, level] = Array.from({ length: 5 }, () => new Uint32Array(count));
  const [selfA, selfB, kind] = [new Float64Array(count), new Float64Array(count), new Uint8Array(count)];
  const next = numberReader(data.nodes);
  let depth = 0;
  for (let node = 0; node < data.nodeCount; node++) {
    parent[node] = node - next();
    const label = next();
    name[node] = Math.floor(label / 8);
    kind[node] = label % 8;
    if (!data.timeline) selfA[node] = next() * data.quantum;
    if (data.differential) selfB[node] = next() * data.quantum;
    if (node > 0) level[node] = level[parent[node]] + 1;
    depth = Math.max(depth, level[node]);
  }
  const [totalA, totalB] = [selfA.slice(), selfB.slice()];
  for (let node = count - 1; node > 0; node--) {
    totalA[parent[node]] += totalA[node];
    totalB[parent[node]] += totalB[node];
    nextSibling[node] = firstChild[parent[node]];
    firstChild[parent[node]] = node;
  }
  return { names: data.names, parent, name, kind, selfA, selfB, totalA, totalB, firstChild, nextSibling, depth };
}

export function replaceCosts(tree: Tree, selfA: Float64Array) {
  [tree.selfA, tree.totalA] = [selfA, selfA.slice()];
  for (let node = selfA.length - 1; node > 0; node--) tree.totalA[tree.parent[node]] += tree.totalA[node];
}

/** The cost of the stacks that hold a matching name, each counted once. */
export function matchedCost(tree: Tree, matches: boolean[]): { a: number; b: number } {
  const inside = new Uint8Array(tree.parent.length);
  const cost = { a: 0, b: 0 };
  for (let node = 1; node < inside.length; node++) {
    if (!inside[tree.parent[node]] && !matches[tree.name[node]]) continue;
    inside[node] = 1;
    cost.a += tree.selfA[node];
    cost.b += tree.selfB[node];
  }
  return cost;
}

/** By name. A stack counts once for a total, however often it holds the name. */
export function costsByName(tree: Tree): { self: Float64Array; total: Float64Array } {
  const { name, parent, firstChild, nextSibling, selfA, totalA } = tree;
  const [self, total] = [new Float64Array(tree.names.length), new Float64Array(tree.names.length)];
  const onPath = new Uint32Array(tree.names.length);
  for (let node = firstChild[0]; node > 0; ) {
    self[name[node]] += selfA[node];
    if (onPath[name[node]]++ === 0) total[name[node]] += totalA[node];
    let next = totalA[node] > 0 ? firstChild[node] : 0;
    for (; next === 0 && node > 0; node = parent[node]) {
      onPath[name[node]]--;
      next = nextSibling[node];
    }
    node = next;
  }
  return { self, total };
}
