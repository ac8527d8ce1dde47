import { html } from "../../dom";
import type { Frame } from "./frames";
import type { Box, Layout } from "./layout";
import type { Palette } from "./palette";

export interface Scene {
  layout: Layout;
  palette: Palette;
  deepestRow: number;
  nameOf: (frame: Frame) => string;
  matches: boolean[] | null;
  cursor: Frame | null;
}

const rowHeight = 20;
const rowsAhead = 60;
const layoutMillisPerPaint = 30;
const textInset = 4;

/** Drops the package, and then the end. */
function fit(name: string, characters: number): string {
  if (name.length <= characters) return name;
  const bare = name.replace(/^(?:[a-z]\w*\.)+(?=[A-Z])/, "");
  return bare.length <= characters ? bare : `${bare.slice(0, characters - 1)}…`;
}

/** A canvas only as tall as the window onto the graph, since browsers refuse one that is thousands of rows tall. */
export class FlameCanvas {
  readonly canvas = html("canvas");
  private readonly rowMark = html("div", "row-mark");
  private readonly content = html("div", "", this.canvas, this.rowMark);
  readonly viewport = html("div", "viewport", this.content);
  private nextPaint = 0;

  frameUnder(event: MouseEvent, layout: Layout): Frame | undefined {
    return layout.frameAt(Math.floor((event.offsetY + this.viewport.scrollTop) / rowHeight), event.offsetX);
  }

  /** Scrolls so that the row shows with a few of its callers. */
  reveal(row: number, scene: Scene) {
    this.layOut(scene, row);
    const offset = row * rowHeight - this.viewport.scrollTop;
    if (offset < 0 || offset > this.viewport.clientHeight * 0.6) this.viewport.scrollTop = (row - 4) * rowHeight;
  }

  /** Scrolls the graph and the page no further than it takes to show the row. */
  keepInView(row: number, scene: Scene) {
    this.layOut(scene, row);
    this.rowMark.style.top = `${row * rowHeight}px`;
    this.rowMark.scrollIntoView({ block: "nearest" });
  }

  paint(scene: Scene) {
    this.layOut(scene, Math.ceil(this.viewport.scrollTop / rowHeight));
    const { scrollTop, clientHeight } = this.viewport;
    const context = this.clear(scene.layout.width, clientHeight);
    if (!context) return;
    const characterWidth = context.measureText("m").width;
    const end = Math.min(scene.layout.rows.length, Math.ceil((scrollTop + clientHeight) / rowHeight));
    for (let row = Math.max(0, Math.floor(scrollTop / rowHeight)); row < end; row++) {
      const opacity = row < scene.layout.focusRow ? 0.55 : 1;
      for (const box of scene.layout.rows[row]) {
        paintBox(context, scene, box, row * rowHeight - scrollTop, opacity, characterWidth);
      }
    }
    if (!scene.cursor) return;
    const { row, x, width } = scene.layout.locate(scene.cursor);
    Object.assign(context, { globalAlpha: 1, lineWidth: 2, strokeStyle: scene.palette.text });
    context.strokeRect(Math.min(x + 1, scene.layout.width - 3), row * rowHeight - scrollTop + 1, Math.max(2, width - 3), rowHeight - 3);
  }

  /** Rows that take long to lay out come in over several paints, so that the page stays responsive. */
  private layOut(scene: Scene, firstRow: number) {
    const { layout, deepestRow } = scene;
    const done = layout.extendTo(firstRow + Math.ceil(innerHeight / rowHeight) + rowsAhead, layoutMillisPerPaint);
    this.viewport.ariaBusy = String(!done);
    cancelAnimationFrame(this.nextPaint);
    if (!done) {
      this.nextPaint = requestAnimationFrame(() => {
        this.paint(scene);
      });
    }
    const rows = layout.complete ? layout.rows.length : deepestRow + 1;
    this.content.style.height = `${Math.max(rows, scene.cursor ? layout.locate(scene.cursor).row + 1 : 0) * rowHeight}px`;
  }

  private clear(width: number, height: number): CanvasRenderingContext2D | null {
    const { canvas } = this;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    [canvas.style.width, canvas.style.height] = [`${width}px`, `${height}px`];
    const context = canvas.getContext("2d");
    if (!context) return null;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    context.textBaseline = "middle";
    return context;
  }
}

function paintBox(context: CanvasRenderingContext2D, scene: Scene, box: Box, y: number, opacity: number, characterWidth: number) {
  const { frame, x, width } = box;
  const matched = scene.matches?.[frame.name];
  context.globalAlpha = scene.matches && !matched ? 0.45 : opacity;
  context.fillStyle = matched ? scene.palette.match : scene.palette.fill(frame);
  context.fillRect(x, y, width > 3 ? width - 1 : width, rowHeight - 1);
  const room = width - 2 * textInset;
  if (room < 4 * characterWidth) return;
  context.globalAlpha = Math.min(1, context.globalAlpha + 0.25);
  context.fillStyle = scene.palette.text;
  context.fillText(fit(scene.nameOf(frame), Math.floor(room / characterWidth)), x + textInset, y + rowHeight / 2, room);
}
