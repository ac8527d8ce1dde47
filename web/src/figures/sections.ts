import type { Figure } from "../data";
import { html, note } from "../dom";
import { curves } from "./curves";
import { flameGraph, type FlameOptions } from "./flame/flame";
import { heatMap } from "./heatmap";
import { lanes } from "./lanes/lanes";
import { runPlot } from "./runs";
import { treemap, type TreemapOptions } from "./treemap/treemap";
import { trends } from "./trends";
import { waterfall } from "./waterfall";

type FigureOptions = FlameOptions & TreemapOptions;

function draw(figure: Figure, options: FigureOptions): HTMLElement {
  switch (figure.type) {
    case "runs":
      return runPlot(figure);
    case "curves":
      return curves(figure);
    case "waterfall":
      return waterfall(figure);
    case "flame":
      return flameGraph(figure, options);
    case "treemap":
      return treemap(figure, options);
    case "trends":
      return trends(figure);
    case "heatmap":
      return heatMap(figure);
    case "lanes":
      return lanes(figure);
  }
}

/** Neighbouring figures of one small type share a grid. */
export function figureSections(figures: Figure[], options: FigureOptions = {}): HTMLElement[] {
  const sections: HTMLElement[] = [];
  figures.forEach((figure, index) => {
    const caption = html("figcaption", "", html("h2", "", figure.title), ...note(figure.note));
    const element = html("figure", figure.type, caption, draw(figure, options));
    const small = ["runs", "curves", "trends"].includes(figure.type);
    if (small && index > 0 && figures[index - 1].type === figure.type) sections.at(-1)?.append(element);
    else sections.push(html("section", small ? "grid" : "", element));
  });
  return sections;
}
