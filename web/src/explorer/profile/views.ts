import { chosen } from "../../address";
import { type Child, html } from "../../dom";
import { figureSections } from "../../figures/sections";
import { type CellLink, tableSection } from "../../table";
import { actions, commandLine, factOf, header, valueIn, valueOf } from "../answer";
import { formPanel, menu, textField } from "../controls";
import { type Answer, type Options, type ProfileFile, words } from "../server";
import { answerPanel, onlyLinesOf, type Panel, type View, type Views } from "../views";
import { addressOfStall, baseline, filterOptions, hasRange, selectionPanels, timeOptions, within } from "./selection";

const groupings = ["symbol", "own", "line", "class", "package", "module", "thread", "process", "tier", "gem"];

const callersOf = (symbol: string) => within("callers", { symbol });
const hint = (text: string): Panel => ({ slot: "main", key: text, draw: () => [html("p", "muted", text)] });

/** For tables whose names are those of methods. */
const toCallers: CellLink = (table, row, column) => {
  const name = valueOf(row[column]);
  const isOfMethods = ["rows", "callers", "callees", "sites", "causes", "symbols"].includes(table.key);
  return isOfMethods && table.columns[column].key === "name" && !name.startsWith("[") ? callersOf(name) : undefined;
};

const toRowOfTop: CellLink = (table, row, column) => {
  const [by, name] = [chosen("by") || "symbol", valueOf(row[column])];
  if (column > 0 || table.key !== "rows") return undefined;
  if (by === "thread") return within("flame", { thread: name });
  if (by === "package") return within("table", { include: name });
  return by === "symbol" || by === "own" ? toCallers(table, row, column) : undefined;
};

function whole(answer: Answer, link: CellLink = toCallers, more: Child[] = []): Child[] {
  const tables = answer.tables.map((table) => tableSection(table, { link }));
  return [header(answer), ...more, commandLine(answer), ...figureSections(answer.figures, { symbolLink: callersOf }), ...tables];
}

function graphAlone(answer: Answer): Child[] {
  const figures = answer.figures.map((figure) => ({ ...figure, title: answer.headline[0], note: "" }));
  const remarks = header({ ...answer, headline: [] });
  return [...figureSections(figures, { symbolLink: callersOf }), remarks, commandLine(answer)];
}

function comparison(files: string[], file: ProfileFile, others: string[]): Panel[] {
  const other = chosen("other");
  const controls = [
    ...(others.length > 0 ? [menu("other", "Compare with", [["", "another range"], ...others])] : []),
    ...(other ? [] : [textField("baseFrom", "Range A from", baseline(file).from || "0 s", 6), textField("baseTo", "to", baseline(file).to || "the end", 6)]),
  ];
  const form = formPanel(controls, { variant: baseline(file) });
  if (!other && !hasRange()) return [form, hint("Drag across the time line to choose range B. Then drag again to choose range A, which it is compared with.")];
  const ranges = other ? {} : { ...baseline(file), "from-b": chosen("from") || "0", "to-b": chosen("to") };
  const question = { words: [...words("diff", other ? [other] : files, { ...filterOptions(), ...ranges }), ...(other || files.length > 1 ? ["--vs", ...files] : [])], figures: true };
  return [form, answerPanel("main", question, whole)];
}

export function profileViews(files: string[], file: ProfileFile, profiles: string[], dumps: string[]): Views {
  const view = (tab: string, panels: () => Panel[]): View => ({ tab, panels: () => [...selectionPanels(files, file), ...panels()] });
  const answer = (command: string, options: Options, draw: (answer: Answer) => Child[], operand = "") =>
    answerPanel("main", { words: words(command, [...files, operand], options), figures: ["flame", "memory", "leaks"].includes(command) }, draw);
  const views: Views = {
    flame: view("Flame graph", () => [answer("flame", filterOptions(), graphAlone)]),
    table: view("Table", () => [
      formPanel([menu("by", "A row for each", groupings)]),
      answer("top", { ...filterOptions(), by: chosen("by"), limit: chosen("by") === "line" ? 10_000 : "" }, (top) => whole(top, toRowOfTop)),
    ]),
    callers: view("Callers and callees", () => [
      formPanel([textField("symbol", "Method", "A name, or a part of one", 60)]),
      chosen("symbol")
        ? answer("callers", filterOptions(), (callers) => {
            const symbol = valueOf(factOf(callers, "symbol"));
            const onward = actions([["In the flame graph", within("flame", { symbol })], ["Its lines", within("table", { by: "line", ...onlyLinesOf(symbol) })]]);
            return whole(callers, toCallers, [onward]);
          }, chosen("symbol"))
        : hint("Name a method, or click one in the table."),
    ]),
  };
  const toStall: CellLink = (table, row, column) => {
    const { key } = table.columns[column];
    if (key === "name") return addressOfStall(file, table, row);
    return key === "waker" ? addressOfStall(file, table, row, valueIn(table, row, "waker")) : undefined;
  };
  if (file.hasTimes) views.stalls = view("Stalls", () => [answer("timeline", filterOptions(), (stalls) => whole(stalls, toStall))]);
  const others = profiles.filter((name) => !files.includes(name));
  if (file.hasTimes || others.length > 0) views.compare = view("Compare", () => comparison(files, file, others));
  if (file.hasLedger) views.memory = view("Memory", () => [answer("memory", timeOptions(), whole)]);
  if (file.hasLeaks) {
    views.leaks = view("Leaks", () => [
      ...(dumps.length > 0 ? [formPanel([menu("dump", "Name the holders from", [["", "no dump"], ...dumps])])] : []),
      answer("leaks", { ...filterOptions(), event: "", idle: false }, (leaks) => whole(leaks, (table, row, column) =>
        table.key === "sites" && table.columns[column].key === "name" ? within("flame", { event: "live", symbol: valueOf(row[column]) }) : undefined), chosen("dump")),
    ]);
  }
  return views;
}
