// The table of symbols for a chosen range or chosen threads.
import type { Cell, Unit } from "../../data";
import { tableSection } from "../../table";
import { format, formatShare } from "../../units";
import { costsByName, type Tree } from "./tree";

export function symbolTable(tree: Tree, unit: Unit, scope: string, isFolded: boolean): HTMLElement {
  const { self, total } = costsByName(tree);
  const whole = tree.totalA[0];
  // Sums of the same costs in another order differ in their last digits.
  const heavier = (costs: Float64Array, x: number, y: number) => Math.fround(costs[y]) - Math.fround(costs[x]);
  const order = [...tree.names.keys()]
    .filter((name) => total[name] > 0)
    .sort((x, y) => heavier(self, x, y) || heavier(total, x, y) || (tree.names[x] < tree.names[y] ? -1 : 1));
  const share = (cost: number): Cell => [formatShare(cost, whole), cost];
  const amount = { seconds: "Time", bytes: "Bytes", samples: "Samples", number: "Weight", percent: "Weight" }[unit];
  return tableSection({
    key: "selection",
    title: `By symbol, ${scope}`,
    note: "The command above the flame graph gives these shares with their intervals.",
    detail: isFolded,
    firstRows: 20,
    rowsLeftOut: 0,
    rowsSkipped: 0,
    sortable: true,
    columns: ["Name", amount, "Self", "Total"].map((title, index) => ({ key: "", title, numeric: index > 0, hidden: false })),
    rows: order.map((name) => [tree.names[name] || "[unknown]", [format(self[name], unit), self[name]], share(self[name]), share(total[name])]),
  });
}
