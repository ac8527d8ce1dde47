import type { Cell, Table } from "./data";
import { breakable, button, html, note, searchBox } from "./dom";
import { formatCount } from "./units";

// Browsers take seconds to lay out more rows than this at once.
const rowsPerClick = 2000;
const fewestRows = 20;

const shownOf = (cell: Cell) => (typeof cell === "string" ? cell : cell[0]);
const valueOf = (cell: Cell) => (typeof cell === "string" ? null : cell[1]);

/** Rows without a number stay last in both directions. */
function sorted(rows: Cell[][], column: number, byValue: boolean, descending: boolean): Cell[][] {
  const sign = descending ? -1 : 1;
  const collator = new Intl.Collator("en", { numeric: true });
  return [...rows].sort((x, y) => {
    if (!byValue) return sign * collator.compare(shownOf(x[column]), shownOf(y[column]));
    const [first, second] = [valueOf(x[column]), valueOf(y[column])];
    return first === null || second === null ? Number(first === null) - Number(second === null) : sign * (first - second);
  });
}

function rowElement(table: Table, row: Cell[]): HTMLElement {
  const cells = row.map((cell, column) => {
    const text = shownOf(cell);
    const kind = table.columns[column].numeric ? "numeric" : text.length > 24 ? "long" : "";
    return html("td", `${kind} ${typeof cell === "string" ? "" : (cell[2] ?? "")}`.trim(), ...breakable(text));
  });
  return html("tr", "", ...cells);
}

function headRow(table: Table, onSort: (rows: Cell[][]) => void): HTMLElement {
  const heads = table.columns.map(({ title, numeric }, column) => {
    const head = html("th", numeric ? "numeric" : "");
    const byValue = table.rows.some((row) => valueOf(row[column]) !== null);
    const sort = () => {
      const descending = head.ariaSort ? head.ariaSort === "ascending" : byValue;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = descending ? "descending" : "ascending";
      onSort(sorted(table.rows, column, byValue, descending));
    };
    // An interval is numeric but has no one value to sort by.
    head.append(numeric && !byValue ? title : button(title, sort));
    return head;
  });
  return html("tr", "", ...heads);
}

export function tableSection(table: Table): HTMLElement {
  const firstRows = Math.max(fewestRows, table.firstRows || rowsPerClick);
  let [ordered, wanted, limit] = [table.rows, "", firstRows];
  const body = html("tbody");
  const status = html("span", "note");
  const more = button("", () => {
    limit += rowsPerClick;
    update();
  });

  function update() {
    const matches = (row: Cell[]) => row.some((cell) => shownOf(cell).toLowerCase().includes(wanted));
    const rows = wanted ? ordered.filter(matches) : ordered;
    const hidden = rows.length - limit;
    body.replaceChildren(...rows.slice(0, limit).map((row) => rowElement(table, row)));
    more.hidden = hidden <= 0;
    more.textContent = hidden > rowsPerClick ? `Show ${formatCount(rowsPerClick)} more` : "Show all";
    status.textContent = `${formatCount(body.rows.length)} of ${formatCount(rows.length)} rows`;
  }
  const head = headRow(table, (rows) => {
    ordered = rows;
    update();
  });
  const filter = searchBox("Filter rows", (text) => {
    [wanted, limit] = [text.toLowerCase(), firstRows];
    update();
  });
  update();

  const content = [
    ...note(table.note),
    html("div", "scroll", html("table", "", html("thead", "", head), body)),
    ...(table.rows.length > firstRows ? [html("div", "toolbar", filter, more, status)] : []),
    ...note(table.rowsLeftOut > 0 ? `${formatCount(table.rowsLeftOut)} more left out of this page by --limit.` : ""),
  ];
  const title = html("h2", "", table.title);
  const section = table.detail
    ? html("details", "", html("summary", "", title), ...content)
    : html("section", "", title, ...content);
  section.dataset.table = table.key;
  return section;
}
