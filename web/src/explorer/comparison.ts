// The views of a run directory: from each cause to its stacks, its lines and the single runs.
import { chosen } from "../address";
import type { Cell, Figure, Table } from "../data";
import { type Child, html } from "../dom";
import { figureSections } from "../figures/sections";
import { type CellLink, shownOf, tableSection } from "../table";
import { actions, commandLine, factOf, findingList, header, sourceListing, tableOf, valueIn, valueOf } from "./answer";
import { formPanel, menu, textField } from "./controls";
import { type Answer, ask, type Finding, words } from "./server";
import { addressOf, answerPanel, onlyLinesOf, type Panel, type Views } from "./views";

const firstPlots = 3;
const waits = ["io", "sleep", "queue", "lock"];

const to = (view: string, choices = {}) => addressOf(view, choices, ["metric"]);
const linesOf = (symbol: string) => to("lines", { symbol, ...onlyLinesOf(symbol) });
const isAboutRuns = (figure: Figure) => figure.type === "runs" || figure.type === "curves";
const unfolded = (table: Table) => ({ ...table, detail: false });

function recordingIn(launches: Table, row: Cell[]): string {
  const path = valueIn(launches, row, "recording");
  return path && chosen("file").replace(/\/?$/, "/") + path;
}

function onward({ symbol }: Finding): Child[] {
  return symbol ? [actions([["Stacks", to("stacks", { symbol })], ["Lines", linesOf(symbol)], ["Single runs", to("runs", { symbol })]])] : [];
}

/** Where the chosen method is a cause, what was said of it stays in sight. */
function chosenCause(answer: Answer, more: (finding: Finding) => Child[] = onward): Child[] {
  return findingList(answer.findings.filter(({ symbol }) => symbol && symbol === chosen("symbol")), { finding: more });
}

const cellLink: CellLink = (table, row, column) => {
  const [{ key }, value] = [table.columns[column], valueOf(row[column])];
  if (table.key === "launches" && key === "variant") {
    const recording = recordingIn(table, row);
    return recording ? addressOf("flame", { file: recording, symbol: chosen("symbol") }) : undefined;
  }
  if (table.key === "metrics" && key === "metric") return addressOf("causes", { metric: value });
  return key === "name" && ["causes", "symbols"].includes(table.key) ? to("stacks", { symbol: value }) : undefined;
};

function tables(answer: Answer, keys: string[]): HTMLElement[] {
  return answer.tables.filter(({ key }) => keys.includes(key)).map((table) => tableSection(unfolded(table), { link: cellLink }));
}

/** For each side, the lines of the chosen method in all its recordings. */
async function linesOfSides(report: Answer, signal: AbortSignal): Promise<Child[]> {
  const [launches, causes, symbol] = [tableOf(report, "launches"), tableOf(report, "causes"), chosen("symbol")];
  if (!symbol) return [html("p", "muted", "Name a method, or follow a cause.")];
  const cause = causes?.rows.find((row) => valueIn(causes, row, "name") === symbol);
  const [kind, benchmark] = ["kind", "benchmark"].map((key) => (causes && cause ? valueIn(causes, cause, key) : ""));
  const sides = new Map<string, string[]>();
  for (const row of launches?.rows ?? []) {
    const [side, recording] = launches ? [valueIn(launches, row, "variant"), recordingIn(launches, row)] : ["", ""];
    if (recording && (sides.has(side) || sides.size < 2 || side.includes(benchmark))) sides.set(side, [...(sides.get(side) ?? []), recording]);
  }
  const sections: Child[] = [];
  for (const [side, recordings] of [...sides].sort()) {
    const answer = await ask({ words: words("top", recordings, { by: "line", limit: 10_000, include: symbol, event: chosen("event") || (waits.includes(kind) ? "wall" : "") }) }, signal);
    const table = tableOf(answer, "rows");
    const title = `${side}: lines in stacks with this method, over ${recordings.length} whole recordings`;
    const hasTotals = table?.columns.some(({ key, hidden }) => key === "total_pct" && !hidden);
    const note = hasTotals ? `Total is the share of these ${shownOf(factOf(answer, "seconds") ?? "")} that passes through a line. The other figures are of its own code alone.` : "";
    sections.push(table ? tableSection({ ...table, title, note }) : html("section", "", html("h2", "", `${side} has no sample in this method.`)), commandLine(answer));
  }
  return sections;
}

export function comparisonViews(directory: string): Views {
  const question = () => ({ words: words("report", [directory], { metric: chosen("metric") }), figures: true });
  const view = (tab: string, draw: (answer: Answer) => Child[]) => ({
    tab,
    panels: () => [answerPanel("main", question(), (answer) => [...draw(answer), commandLine(answer)], [tab, chosen("symbol")])],
  });
  const lines = (): Panel[] => [
    formPanel([textField("symbol", "Method", "", 60), menu("event", "Event", [["", "that of the cause"], "cpu", "wall", "alloc"])], { resets: ["rows.filter"] }),
    answerPanel("main", question(), (answer) => chosenCause(answer, (finding) => [...sourceListing(finding), ...onward(finding)]), ["lines", chosen("symbol")]),
    { slot: "second", key: JSON.stringify([question(), chosen("symbol"), chosen("event")]), draw: async (signal) => linesOfSides(await ask(question(), signal), signal) },
  ];
  return {
    causes: view("Causes", (answer) => [
      header(answer, { finding: onward }),
      ...figureSections(answer.figures.filter(({ type }) => type === "waterfall")),
      ...tables(answer, ["ranking", "metrics"]),
    ]),
    stacks: view("Stacks", (answer) => {
      const graphs = figureSections(answer.figures.filter(({ type }) => type === "flame"), { symbolLink: linesOf, symbolLabel: "Lines of" });
      return graphs.length > 0 ? [...chosenCause(answer), ...graphs] : [html("p", "muted", "No launch was profiled.")];
    }),
    lines: { tab: "Lines", panels: lines },
    runs: view("Runs", (answer) => [
      ...chosenCause(answer),
      ...figureSections(answer.figures.filter(isAboutRuns).slice(0, firstPlots)),
      ...answer.tables.filter(({ key }) => key === "launches").map((table) => tableSection({ ...unfolded(table), note: "A profiled launch links to its recording." }, { link: cellLink })),
      ...figureSections(answer.figures.filter(isAboutRuns).slice(firstPlots)),
    ]),
    details: view("Details", (answer) => [
      ...answer.tables.map((table) => tableSection(table, { link: cellLink })),
      ...figureSections(answer.figures.filter((figure) => !isAboutRuns(figure) && figure.type !== "flame" && figure.type !== "waterfall")),
    ]),
  };
}
