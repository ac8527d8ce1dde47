// The frames that a search or a symbol marks, however narrow they are.
import { type Side, sizeOf } from "./layout";
import type { Tree } from "./tree";

interface Match {
  node: number;
  a: number;
  b: number;
}

function callerFirstMatches(tree: Tree, marked: boolean[]): Match[] {
  const matches = [];
  for (let node = 1; node < tree.name.length; node++) {
    if (marked[tree.name[node]]) matches.push({ node, a: tree.totalA[node], b: tree.totalB[node] });
  }
  return matches;
}

/** The first marked frame of each inverted stack. Stacks that are the same up to there share it; `node` ends one. */
function calleeFirstMatches(tree: Tree, marked: boolean[]): Match[] {
  const pathOfNode = new Uint32Array(tree.name.length);
  const paths = new Map<number, number>();
  const matches: Match[] = [];
  for (let node = 1; node < pathOfNode.length; node++) {
    const name = tree.name[node];
    const rest = marked[name] ? 0 : pathOfNode[tree.parent[node]];
    if (!marked[name] && rest === 0) continue;
    const key = rest * tree.names.length + name;
    const path = (pathOfNode[node] = paths.get(key) ?? matches.push({ node, a: 0, b: 0 }));
    paths.set(key, path);
    matches[path - 1].a += tree.selfA[node];
    matches[path - 1].b += tree.selfB[node];
  }
  return matches;
}

/** The heaviest first or, with two sides, the most changed. */
export class Matches {
  private readonly ranked: Match[];

  constructor(
    private readonly tree: Tree,
    private readonly marked: boolean[],
    private readonly inverted: boolean,
    side: Side,
  ) {
    const matches = (inverted ? calleeFirstMatches : callerFirstMatches)(tree, marked);
    this.ranked = matches.filter((match) => sizeOf(match, side) > 0).sort((x, y) => Math.abs(y.b - y.a) - Math.abs(x.b - x.a));
  }

  get count(): number {
    return this.ranked.length;
  }

  /** The names from the top of the graph down to that match. */
  path(index: number): string[] {
    const { tree } = this;
    const path = [];
    for (let node = this.ranked.at(index)?.node ?? 0; node > 0; node = tree.parent[node]) {
      path.push(tree.names[tree.name[node]]);
      if (this.inverted && this.marked[tree.name[node]]) break;
    }
    return this.inverted ? path : path.reverse();
  }
}
