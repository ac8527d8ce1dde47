import { chosen, followAddress, remember } from "./address";
import type { Cell, Table } from "./data";
import { breakable, button, type Child, html, link, note, searchBox, withFaintPackages } from "./dom";
import { formatCount } from "./units";

// Browsers take seconds to lay out more rows than this at once.
const rowsPerClick = 2000;
const fewestRows = 20;

export const shownOf = (cell: Cell) => (typeof cell === "string" ? cell : cell[0]);
const numberOf = (cell: Cell) => (typeof cell !== "string" && typeof cell[1] === "number" ? cell[1] : null);

/** Gives the address that a cell leads to, if any. */
export type CellLink = (table: Table, row: Cell[], column: number) => string | undefined;

export interface TableOptions {
  link?: CellLink;
  /** For a table that is one page of many: it stands in for the filter and the count of rows. */
  pager?: Child[];
}

const sortsByValue = (table: Table, column: number) => table.rows.some((row) => numberOf(row[column]) !== null);

/** Such as the values of an object's fields. */
const isMixed = (table: Table, column: number) =>
  sortsByValue(table, column) && table.rows.some((row) => typeof row[column][1] === "string" && shownOf(row[column]).length > 12);

/** Rows without a number stay last in both directions. A group's rows stay together, under its heading. */
function sorted(table: Table, column: number, descending: boolean): Cell[][] {
  const [sign, byValue] = [descending ? -1 : 1, sortsByValue(table, column)];
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (x: Cell[], y: Cell[]) => {
    if (!byValue) return sign * collator.compare(shownOf(x[column]), shownOf(y[column]));
    const [first, second] = [numberOf(x[column]), numberOf(y[column])];
    return first === null || second === null ? Number(first === null) - Number(second === null) : sign * (first - second);
  };
  const { rows, groups } = table;
  if (!groups) return [...rows].sort(compare);
  return groups.flatMap((start, index) => rows.slice(start, groups.at(index + 1)).sort(compare));
}

/** A group shows its heading once, so sorted or filtered rows must each repeat it. */
function withHeadings(table: Table): Table {
  if (!table.groups) return table;
  const starts = new Set(table.groups);
  let heading: Cell = "";
  const rows = table.rows.map(([first, ...rest], index) => {
    if (starts.has(index) || shownOf(first).trim()) heading = first;
    return [heading, ...rest];
  });
  return { ...table, rows };
}

export function cellContent(cell: Cell, address?: string): Child[] {
  const text = shownOf(cell);
  if (!address || !text.trim()) return breakable(text);
  const indent = /^[| ]*/.exec(text)?.[0] ?? "";
  return [indent, link(address, ...withFaintPackages(text.slice(indent.length)))];
}

export const toneOf = (cell: Cell) => (typeof cell === "string" ? "" : (cell[2] ?? ""));

function rowElement(table: Table, row: Cell[], options: TableOptions): HTMLElement {
  const cells = table.columns.flatMap(({ title, numeric, hidden }, column) => {
    if (hidden) return [];
    const cell = row[column];
    const kind = numeric ? "numeric" : shownOf(cell).length > 24 ? "long" : "";
    const content = shownOf(cell).trim() ? cellContent(cell, options.link?.(table, row, column)) : [];
    const element = html("td", `${kind} ${toneOf(cell)}`.trim(), ...content);
    element.dataset.title = title;
    return [element];
  });
  return html("tr", "", ...cells);
}

/** The order lies in the address as a column's key or number, after "-" if it falls. */
class TableView {
  readonly element: HTMLElement;
  private readonly body = html("tbody");
  private readonly status = html("span", "note");
  private readonly heads = new Map<number, HTMLElement>();
  private readonly firstRows: number;
  private readonly keys: { order: string; filter: string; rows: string };
  private drawn: string | undefined;
  private readonly more = button("", () => {
    this.choose({ [this.keys.rows]: String(this.limit() + rowsPerClick) });
  });
  private readonly filter = searchBox("Filter rows", (text) => {
    this.choose({ [this.keys.filter]: text, [this.keys.rows]: "" }, "replace");
  });

  constructor(
    private readonly table: Table,
    private readonly options: TableOptions,
  ) {
    this.firstRows = options.pager ? Infinity : Math.max(fewestRows, table.firstRows || rowsPerClick);
    this.keys = { order: `${table.key}.order`, filter: `${table.key}.filter`, rows: `${table.key}.rows` };
    const head = html("thead", "", this.headRow());
    const scroller = html("div", this.heads.size > 2 ? "scroll wide" : "scroll", html("table", "", head, this.body));
    const tools = options.pager ?? (table.rows.length > this.firstRows || chosen(this.keys.filter) ? [this.filter, this.more, this.status] : []);
    const toolbar = tools.length > 0 ? [html("div", "toolbar", ...tools)] : [];
    const leftOut = table.rowsLeftOut > 0 && !options.pager;
    this.element = html(
      "div",
      "",
      ...note(table.note),
      ...(options.pager ? [...toolbar, scroller] : [scroller, ...toolbar]),
      ...note(leftOut ? `${formatCount(table.rowsLeftOut)} more are not on this page; the command gives all with \`--limit 0\`.` : ""),
    );
    followAddress(this.element, () => {
      this.draw();
    });
  }

  private limit = () => Number(chosen(this.keys.rows)) || this.firstRows;

  private nameOf = (column: number) => this.table.columns[column].key || String(column + 1);

  private choose(choices: Record<string, string>, how?: "replace") {
    remember(choices, how);
    this.draw();
  }

  private headRow(): HTMLElement {
    const { table } = this;
    // To sort one page of many would pass for the order of them all.
    const sortable = table.sortable && table.rows.length > 1 && !this.options.pager?.length;
    table.columns.forEach(({ title, numeric, hidden }, column) => {
      if (hidden) return;
      const head = html("th", numeric ? "numeric" : "");
      const byValue = sortsByValue(table, column);
      const sort = () => {
        const descending = head.ariaSort ? head.ariaSort === "ascending" : byValue;
        this.choose({ [this.keys.order]: (descending ? "-" : "") + this.nameOf(column) });
      };
      // An interval is numeric but has no one value to sort by.
      head.append(!sortable || (numeric && !byValue) ? title : button(title, sort));
      this.heads.set(column, head);
    });
    return html("tr", "", ...this.heads.values());
  }

  private draw() {
    const [order, text, limit] = [chosen(this.keys.order), chosen(this.keys.filter), this.limit()];
    const state = JSON.stringify([order, text, limit]);
    if (state === this.drawn) return;
    this.drawn = state;
    const descending = order.startsWith("-");
    const column = this.table.columns.findIndex((_, index) => this.nameOf(index) === order.slice(Number(descending)));
    const isSorted = this.heads.get(column)?.firstElementChild instanceof HTMLButtonElement;
    for (const [index, head] of this.heads) head.ariaSort = isSorted && index === column ? (descending ? "descending" : "ascending") : null;
    if (this.filter.value.trim() !== text) this.filter.value = text;

    const table = isSorted || text ? withHeadings(this.table) : this.table;
    const matches = (row: Cell[]) => [...this.heads.keys()].some((index) => shownOf(row[index]).toLowerCase().includes(text.toLowerCase()));
    const ordered = isSorted ? sorted(table, column, descending) : table.rows;
    const rows = text ? ordered.filter(matches) : ordered;
    const hidden = rows.length - limit;
    this.body.replaceChildren(...rows.slice(0, limit).map((row) => rowElement(table, row, this.options)));
    this.more.hidden = hidden <= 0;
    this.more.textContent = hidden > rowsPerClick ? `Show ${formatCount(rowsPerClick)} more` : "Show all";
    this.status.textContent = `${formatCount(this.body.rows.length)} of ${formatCount(rows.length)} rows`;
  }
}

export function tableSection(table: Table, options: TableOptions = {}): HTMLElement {
  const title = html("h2", "", table.title);
  const columns = table.columns.map((column, index) => ({ ...column, numeric: column.numeric && !isMixed(table, index) }));
  const { element } = new TableView({ ...table, columns }, options);
  const section = table.detail ? fold(`${table.key}.open`, title, element) : html("section", "", title, element);
  section.dataset.table = table.key;
  return section;
}

function fold(key: string, title: HTMLElement, content: HTMLElement): HTMLElement {
  const details = html("details", "", html("summary", "", title), content);
  details.addEventListener("toggle", () => {
    remember({ [key]: details.open ? "1" : "" }, "replace");
  });
  followAddress(details, () => {
    details.open = chosen(key) !== "";
  });
  return details;
}
