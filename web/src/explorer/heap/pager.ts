// A long table comes a page at a time, so that any part of millions of rows is one step away.
import { addressWith, chosen } from "../../address";
import type { Table } from "../../data";
import { type Child, html, link } from "../../dom";
import { formatCount } from "../../units";
import type { Options } from "../server";
import { goTo } from "../views";

export const rowsPerPage = 50;
export const pageKeys = ["table", "skip"];
export const pageOptions = (): Options => ({ limit: rowsPerPage, table: chosen("table"), skip: chosen("skip") });

const pageAt = (table: Table, skip: number) => addressWith({ table: skip > 0 ? table.key : "", skip: skip > 0 ? String(skip) : "" });

function jump(table: Table, total: number): HTMLElement {
  const row = Object.assign(html("input"), { type: "number", name: "row", min: 1, max: total, required: true, placeholder: "Go to row", ariaLabel: "Go to row" });
  const form = html("form", "controls", row);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    goTo(pageAt(table, row.valueAsNumber - 1));
  });
  return form;
}

/** Undefined where the table is whole. */
export function pager(table: Table): Child[] | undefined {
  const [first, end] = [table.rowsSkipped, table.rowsSkipped + table.rows.length];
  const total = end + table.rowsLeftOut;
  if (table.rows.length === total) return undefined;
  const steps: [string, number, boolean][] = [
    ["First", 0, first > 0],
    ["Previous", Math.max(0, first - rowsPerPage), first > 0],
    ["Next", end, end < total],
    ["Last", Math.max(end, total - rowsPerPage), end < total],
  ];
  const links = steps.flatMap(([name, skip, applies]) => (applies ? [Object.assign(link(pageAt(table, skip), name), { name })] : []));
  return [...links, jump(table, total), html("span", "note", `Rows ${formatCount(first + 1)} to ${formatCount(end)} of ${formatCount(total)}`)];
}
