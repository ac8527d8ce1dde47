// A frame's place in the address. It depends on names alone, so it holds under any filter, and is short however deep.
import type { Frame } from "./frames";
import { type Side, sizeOf } from "./layout";

const stepLength = 4;

function stepOf(name: string): string {
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return ((hash >>> 0) % 36 ** stepLength).toString(36).padStart(stepLength, "0");
}

/** For the names from the top down to a frame: a few letters for each one above it, a dot, and its own name. */
export function placeOf(path: string[]): string {
  return path.length > 0 ? `${path.slice(0, -1).map(stepOf).join("")}.${path[path.length - 1]}` : "";
}

export function pathOf(frame: Frame, names: string[]): string[] {
  const path = [];
  for (; frame.parent; frame = frame.parent) path.push(names[frame.name]);
  return path.reverse();
}

/** The frame at that place or, if it has no width, the nearest above it that has. */
export function frameAt(place: string, root: Frame, names: string[], side: Side): Frame {
  const dot = place.indexOf(".");
  let frame = root;
  for (let at = 0; at <= dot; at += stepLength) {
    const fits = (name: string) => (at < dot ? place.startsWith(stepOf(name), at) : name === place.slice(dot + 1));
    const child = frame.children().find((one) => sizeOf(one, side) > 0 && fits(names[one.name]));
    if (!child) break;
    frame = child;
  }
  return frame;
}
