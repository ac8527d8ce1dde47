export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** How far from square the worst of a row's tiles is, if they lie along a side of that length. */
function worstRatio(largest: number, smallest: number, sum: number, side: number): number {
  const thickness = sum / side;
  return Math.max(largest / thickness ** 2, thickness ** 2 / smallest);
}

/**
 * Lays out areas, largest first, in rows along the box's shorter side. A row takes tiles for as long as that makes them
 * more square. What the areas leave of the box stays empty.
 */
export function squarify(areas: number[], box: Box): Box[] {
  const tiles: Box[] = [];
  const free = { ...box };
  for (let first = 0; first < areas.length; first = tiles.length) {
    const upright = free.width >= free.height;
    const side = Math.min(free.width, free.height);
    let [end, sum] = [first + 1, areas[first]];
    const improves = () =>
      worstRatio(areas[first], areas[end], sum + areas[end], side) <= worstRatio(areas[first], areas[end - 1], sum, side);
    while (end < areas.length && improves()) sum += areas[end++];

    const thickness = sum / side;
    let along = 0;
    for (const area of areas.slice(first, end)) {
      const length = area / thickness;
      tiles.push(
        upright
          ? { x: free.x, y: free.y + along, width: thickness, height: length }
          : { x: free.x + along, y: free.y, width: length, height: thickness },
      );
      along += length;
    }
    free[upright ? "x" : "y"] += thickness;
    free[upright ? "width" : "height"] -= thickness;
  }
  return tiles;
}
