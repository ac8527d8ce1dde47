import type { Frame } from "./frames";

export type Side = "both" | "a" | "b";

export interface Box {
  frame: Frame;
  x: number;
  width: number;
}

const narrowestBox = 0.4;

/** With both sides a frame is as wide as their sum, so frames that only one side has still show. */
export function sizeOf(frame: Pick<Frame, "a" | "b">, side: Side): number {
  return side === "both" ? frame.a + frame.b : frame[side];
}

/** Rows of boxes in pixels, laid out only as deep as is asked for. */
export class Layout {
  readonly rows: Box[][] = [];
  readonly focusRow: number;
  complete = false;

  constructor(
    private readonly focus: Frame,
    readonly side: Side,
    readonly width: number,
  ) {
    for (let frame: Frame | null = focus; frame; frame = frame.parent) this.rows.push([{ frame, x: 0, width }]);
    this.rows.reverse();
    this.focusRow = this.rows.length - 1;
  }

  /** Returns false if the time ran out first. */
  extendTo(rowCount: number, milliseconds = Infinity): boolean {
    const deadline = performance.now() + milliseconds;
    const scale = this.width / sizeOf(this.focus, this.side);
    while (!this.complete && this.rows.length < rowCount) {
      if (performance.now() > deadline) return false;
      const row: Box[] = [];
      for (const above of this.rows[this.rows.length - 1]) {
        let x = above.x;
        for (const frame of above.frame.children()) {
          const width = sizeOf(frame, this.side) * scale;
          if (width >= narrowestBox) row.push({ frame, x, width });
          x += width;
        }
      }
      if (row.length > 0) this.rows.push(row);
      else this.complete = true;
    }
    return true;
  }

  /** Where a frame above or below the focus lies, even if it is too narrow to be drawn. */
  locate(frame: Frame): { row: number; x: number; width: number } {
    const path = [];
    for (let step = frame; step.parent; step = step.parent) path.push(step);
    const row = path.length;
    if (row <= this.focusRow) return { row, x: 0, width: this.width };
    let before = 0;
    for (const step of path.slice(0, row - this.focusRow)) {
      for (const sibling of step.parent?.children() ?? []) {
        if (sibling === step) break;
        before += sizeOf(sibling, this.side);
      }
    }
    const scale = this.width / sizeOf(this.focus, this.side);
    return { row, x: before * scale, width: sizeOf(frame, this.side) * scale };
  }

  frameAt(row: number, x: number): Frame | undefined {
    return this.rows.at(Math.max(0, row))?.find((box) => x >= box.x && x < box.x + box.width)?.frame;
  }
}
