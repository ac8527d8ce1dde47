// The tree as it is drawn, from callers to callees or the other way. Frames are made only when they come into view:
// a whole inverted tree can be larger than the original by a factor of its depth.
import type { Tree } from "./tree";

export const rootName = -1;

export interface Frame {
  name: number;
  kind: number;
  a: number;
  b: number;
  parent: Frame | null;
  children: () => Frame[];
}

function once<T>(compute: () => T): () => T {
  let result: T | undefined;
  return () => (result ??= compute());
}

function byName(tree: Tree, frames: Frame[]): Frame[] {
  const { names } = tree;
  return frames.sort((x, y) => (names[x.name] < names[y.name] ? -1 : Number(names[x.name] > names[y.name])));
}

export function callersFirst(tree: Tree, node = 0, parent: Frame | null = null): Frame {
  const frame: Frame = {
    name: parent ? tree.name[node] : rootName,
    kind: tree.kind[node],
    a: tree.totalA[node],
    b: tree.totalB[node],
    parent,
    children: once(() => {
      const children = [];
      for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child]) {
        children.push(callersFirst(tree, child, frame));
      }
      return byName(tree, children);
    }),
  };
  return frame;
}

export function calleesFirst(tree: Tree): Frame {
  // Each node with a cost of its own ends one stack. A frame owns a linked list of stacks, and hands them on to its
  // children by the name at each one's cursor, which then moves one caller up.
  const cursor = tree.parent.map((_, node) => node);
  const nextStack = new Uint32Array(cursor.length);
  type Owner = Frame & { firstStack: number };
  const ownerOfName = new Array<Owner | null>(tree.names.length).fill(null);

  function makeOwner(name: number, kind: number, parent: Frame | null): Owner {
    const owner: Owner = { name, kind, a: 0, b: 0, parent, firstStack: 0, children: once(() => handOn(owner)) };
    return owner;
  }
  function give(stack: number, owner: Owner) {
    nextStack[stack] = owner.firstStack;
    owner.firstStack = stack;
    owner.a += tree.selfA[stack];
    owner.b += tree.selfB[stack];
  }
  function handOn(owner: Owner): Frame[] {
    const children: Frame[] = [];
    for (let stack = owner.firstStack, following; stack; stack = following) {
      following = nextStack[stack];
      const node = cursor[stack];
      if (node === 0) continue;
      cursor[stack] = tree.parent[node];
      let child = ownerOfName[tree.name[node]];
      if (child?.parent !== owner) {
        child = ownerOfName[tree.name[node]] = makeOwner(tree.name[node], tree.kind[node], owner);
        children.push(child);
      }
      give(stack, child);
    }
    return byName(tree, children);
  }

  const root = makeOwner(rootName, tree.kind[0], null);
  for (let node = 1; node < cursor.length; node++) {
    if (tree.selfA[node] + tree.selfB[node] > 0) give(node, root);
  }
  return Object.assign(root, { a: tree.totalA[0], b: tree.totalB[0] });
}
