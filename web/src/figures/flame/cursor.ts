// Where the arrow keys lead.
import type { Frame } from "./frames";
import { type Layout, sizeOf } from "./layout";

/** A sibling, however narrow, or else the next frame that is drawn in the row. */
function beside(frame: Frame, step: 1 | -1, layout: Layout): Frame | undefined {
  const { row, x, width } = layout.locate(frame);
  if (row <= layout.focusRow) return undefined;
  const siblings = frame.parent?.children().filter((one) => sizeOf(one, layout.side) > 0) ?? [];
  const index = siblings.indexOf(frame) + step;
  if (index >= 0 && index < siblings.length) return siblings[index];
  const others = layout.rows.at(row)?.filter((box) => step * (box.x - x - width / 2) > 0 && box.frame !== frame);
  return others?.at(step > 0 ? 0 : -1)?.frame;
}

/** The heaviest callee or, above the zoomed frame, the one that leads to it. */
function below(frame: Frame, layout: Layout): Frame | undefined {
  const { row } = layout.locate(frame);
  if (row < layout.focusRow) return layout.rows[row + 1][0].frame;
  const size = (one?: Frame) => (one ? sizeOf(one, layout.side) : 0);
  return frame.children().reduce<Frame | undefined>((best, child) => (size(child) > size(best) ? child : best), undefined);
}

export const moves: Record<string, ((frame: Frame, layout: Layout) => Frame | undefined) | undefined> = {
  ArrowUp: (frame) => frame.parent ?? undefined,
  ArrowDown: below,
  ArrowLeft: (frame, layout) => beside(frame, -1, layout),
  ArrowRight: (frame, layout) => beside(frame, 1, layout),
};
