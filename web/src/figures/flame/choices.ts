// How flame graphs follow the address. The window's listeners find them in the document, and so keep none alive.
import { chosen, followAddress, remember } from "../../address";

export type Key = "zoom" | "search" | "invert" | "width" | "from" | "to" | "thread" | "symbol";
export type Choose = (choices: Partial<Record<Key, string>>, how?: "push" | "replace") => void;

export interface Follower {
  element: HTMLElement;
  restore: () => void;
  paint: () => void;
  /** By how much of the whole the symbol's stacks changed. */
  changeOf: (symbol: string) => number;
}

const followers = new WeakMap<Element, Follower>();
let isListening = false;

export function graphsOnPage(): Follower[] {
  return [...document.querySelectorAll(".flame-graph")].flatMap((element) => followers.get(element) ?? []);
}

export function follow(follower: Follower) {
  followers.set(follower.element, follower);
  if (isListening) return;
  isListening = true;
  listen();
}

function listen() {
  followAddress(document.documentElement, () => {
    for (const graph of graphsOnPage()) graph.restore();
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    for (const graph of graphsOnPage()) graph.paint();
  });
}

/** A page's second graph has `zoom2`, and so on. All have the same `symbol`. */
function keyFor(graph: Follower, key: string): string {
  const index = graphsOnPage().indexOf(graph);
  return index > 0 && key !== "symbol" ? `${key}${index + 1}` : key;
}

export const chosenFor = (graph: Follower, key: Key) => chosen(keyFor(graph, key));

export function rememberFor(graph: Follower, ...[choices, how]: Parameters<Choose>) {
  remember(Object.fromEntries(Object.entries(choices).map(([key, value]) => [keyFor(graph, key), value])), how);
  for (const other of graphsOnPage()) other.restore();
}
