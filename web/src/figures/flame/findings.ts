// Leads from the causes at the top of a page to their frames.
import { button } from "../../dom";
import { graphsOnPage, rememberFor } from "./choices";

function showSymbol(symbol: string) {
  const graph = graphsOnPage().sort((x, y) => y.changeOf(symbol) - x.changeOf(symbol)).at(0);
  if (!graph) return;
  rememberFor(graph, { symbol, zoom: "", search: "", invert: "" });
  graph.element.scrollIntoView();
  graph.element.querySelector("canvas")?.focus({ preventScroll: true });
}

export function linkFindings(names: string[]) {
  for (const finding of document.querySelectorAll<HTMLElement>("[data-symbol]:not([data-linked])")) {
    const { symbol } = finding.dataset;
    if (!symbol || !names.includes(symbol)) continue;
    finding.dataset.linked = "";
    finding.lastElementChild?.append(button("Show in the flame graph", () => {
      showSymbol(symbol);
    }));
  }
}
