// The parts of an answer that are not tables or figures.
import type { Cell, Table } from "../data";
import { button, type Child, html, link, withCode, withFaintPackages } from "../dom";
import { cellContent, toneOf } from "../table";
import type { Answer, Fact, Finding } from "./server";

export interface HeaderLinks {
  /** Of a heap object's address. */
  object?: (address: string) => string;
  finding?: (finding: Finding) => Child[];
}

export const valueOf = (cell: Cell | undefined): string => (typeof cell === "object" ? String(cell[1] ?? "") : (cell ?? ""));
export const objectOf = (cell: Cell | undefined) => (typeof cell === "object" ? cell[3] : undefined);
export const cellIn = (table: Table, row: Cell[], key: string): Cell | undefined => row[table.columns.findIndex((column) => column.key === key)];
export const valueIn = (table: Table, row: Cell[], key: string) => valueOf(cellIn(table, row, key));
export const factOf = (answer: Answer, key: string) => answer.summary.find((fact) => fact.key === key)?.cell;
export const tableOf = (answer: Answer, key: string) => answer.tables.find((table) => table.key === key);

function sentence(text: string, links: HeaderLinks, className = ""): HTMLElement {
  const parts = text.split(/(?<=\bat )(0x[\da-f]+)\b/).flatMap((part, index) => (index % 2 && links.object ? [link(links.object(part), part)] : withCode(part)));
  return html("p", className, ...parts.flatMap((part) => (typeof part === "string" ? withFaintPackages(part) : [part])));
}

function factList(facts: Fact[], links: HeaderLinks, className = ""): HTMLElement[] {
  const shown = facts.filter(({ title }) => title).map((fact) => {
    const object = objectOf(fact.cell);
    const address = object && links.object?.(object);
    return html("div", "", html("dt", "", fact.title), html("dd", toneOf(fact.cell), ...cellContent(fact.cell, address)));
  });
  return shown.length > 0 ? [html("dl", className, ...shown)] : [];
}

export function sourceListing({ source, firstLine, markedLine }: Finding): HTMLElement[] {
  const lines = source.map((line, index) => html(firstLine + index === markedLine ? "mark" : "span", "", `${String(firstLine + index).padStart(5)}  ${line}\n`));
  return lines.length > 0 ? [html("pre", "", ...lines)] : [];
}

export function findingList(findings: Finding[], links: HeaderLinks): HTMLElement[] {
  const items = findings.map((finding) => {
    const { share, amount, title, tone, reasons, diff } = finding;
    const body = html("div", "", sentence(amount ? `${amount} · ${title}` : title, links, tone), ...reasons.map((reason) => sentence(reason, links)));
    if (diff.length > 0) body.append(html("pre", "", diff.join("\n")));
    body.append(...(links.finding?.(finding) ?? []));
    return html("li", "", html("b", "", share), body);
  });
  return items.length > 0 ? [html("ol", "findings", ...items)] : [];
}

export function header(answer: Answer, links: HeaderLinks = {}): HTMLElement {
  return html(
    "header",
    "",
    ...factList(answer.sides, links, "sides"),
    ...answer.headline.map((text, index) => sentence(text, links, index === 0 ? "answer" : "")),
    ...findingList(answer.findings, links),
    ...answer.closing.map((text) => sentence(text, links)),
    ...answer.warnings.map((text) => html("p", "warning", html("b", "", "Warning: "), ...withCode(text))),
    ...factList(answer.summary, links),
  );
}

export function commandLine({ command }: Answer): HTMLElement {
  const code = html("code", "", command);
  const copy = button("Copy", () => {
    getSelection()?.selectAllChildren(code);
    void navigator.clipboard.writeText(command).then(() => (copy.textContent = "Copied"));
  });
  const element = html("div", "command", code, copy);
  element.title = "This command gives the same answer";
  return element;
}

export function failure(message: string): HTMLElement {
  return Object.assign(html("div", "failure", html("p", "", html("b", "", "No answer: "), ...withCode(message))), { role: "alert" });
}

export function actions(entries: [label: string, address: string | false][]): HTMLElement {
  return html("nav", "actions", ...entries.flatMap(([label, address]) => (address ? [link(address, label)] : [])));
}
