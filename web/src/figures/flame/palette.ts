import { type Frame, rootName } from "./frames";
import { kinds, type Tree } from "./tree";

export interface Palette {
  text: string;
  match: string;
  fill: (frame: Frame) => string;
}

function mix(from: string, to: string, fraction: number): string {
  const channel = (hex: string, index: number) => parseInt(hex.slice(1 + 2 * index, 3 + 2 * index), 16);
  const blend = (index: number) => Math.round(channel(from, index) * (1 - fraction) + channel(to, index) * fraction);
  return `rgb(${blend(0)} ${blend(1)} ${blend(2)})`;
}

/** The largest change of any frame; it gets the fullest colour. */
export function largestChange({ totalA, totalB }: Tree): number {
  return totalA.reduce((largest, a, node) => Math.max(largest, Math.abs(totalB[node] - a)), 0);
}

/** Takes the current theme's colours from flame.css. Frames are coloured by change if `fullChange` is given. */
export function readPalette(element: Element, fullChange: number | null): Palette {
  const style = getComputedStyle(element);
  const colour = (name: string) => style.getPropertyValue(`--flame-${name}`).trim();
  const [same, onlyA, onlyB] = ["same", "only-a", "only-b"].map(colour);
  const ramp = (from: string, to: string, steps: number, reach: number) =>
    Array.from({ length: steps + 1 }, (_, step) => mix(from, to, (reach * step) / steps));
  const [more, less] = ["more", "less"].map((name) => ramp(same, colour(name), 32, 1));
  const shades = kinds.map((kind) => ramp(colour(kind), same, 3, 0.35));

  const byKind = ({ name, kind }: Frame) => (name === rootName ? same : shades[kind][name % 4]);
  const byChange = ({ a, b }: Frame) => {
    if (a === b) return same;
    if (a === 0 || b === 0) return a === 0 ? onlyB : onlyA;
    // The square root keeps a modest change visible beside a large one.
    const strength = Math.sqrt(Math.min(1, Math.abs(b - a) / (fullChange || Infinity)));
    return (b > a ? more : less)[Math.round(32 * strength)];
  };
  return { text: colour("text"), match: colour("match"), fill: fullChange === null ? byKind : byChange };
}
