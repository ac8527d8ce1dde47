// Where the cells of a heap's tables lead. The keys are those that scripts also go by.
import type { Cell, Table } from "../../data";
import type { CellLink } from "../../table";
import { cellIn, factOf, objectOf, valueIn, valueOf } from "../answer";
import type { Answer } from "../server";
import { addressOf } from "../views";

export const toObject = (address: string) => addressOf("object", { address });
export const toInstances = (name: string, choices = {}) => addressOf("instances", { class: name, ...choices });
export const toHolders = (name: string, choices = {}) => addressOf("holders", { class: name, ...choices });

/** A field leads to its value in each instance of the class. */
function toField(className: string, field: string): string | undefined {
  const name = /^((?:super\.)*[\p{L}_$][\p{L}\p{N}_$]*)$/u.exec(field.trim())?.[1];
  return name && className && className !== "java.lang.Class" ? toInstances(className, { fields: name }) : undefined;
}

/** A class's own object has its static fields. */
function toHolder(table: Table, row: Cell[], holder: string): string | undefined {
  const [, className, field] = /^([\w$.]+)\.([\w$]+)$/.exec(holder) ?? [];
  const [kind, example] = [valueIn(table, row, "kind"), objectOf(cellIn(table, row, "example"))];
  if (className && kind === "field") return toField(className, field);
  if (className && kind === "static") return toObject(className);
  return example ? toObject(example) : kind === "class" ? toObject(holder.replace(/^class /, "")) : undefined;
}

/** On a path, a reference belongs to the object in the row before. */
function toReference(table: Table, row: Cell[], via: string): string | undefined {
  const before = table.rows[table.rows.indexOf(row) - 1] as Cell[] | undefined;
  if (!before || table.key === "objects" || via.startsWith("root")) return undefined;
  const owner = objectOf(cellIn(table, before, "address"));
  return via.startsWith("static ") ? owner && toObject(owner) : toField(valueIn(table, before, "class"), via);
}

export function heapLinks(answer: Answer): CellLink {
  return (table, row, column) => {
    const [{ key }, value, object] = [table.columns[column], valueOf(row[column]), objectOf(row[column])];
    const inRow = (other: string) => valueIn(table, row, other);
    if (table.key === "loaders" && key === "loader") return addressOf("histogram", { loader: object ?? value });
    if (table.key === "threads" && key === "name") return addressOf("threads", { name: inRow("address") || value });
    if (object) return toObject(object);
    if (!value) return undefined;
    switch (key) {
      case "class":
        return table.key === "instances" ? toObject(inRow("address")) : toInstances(value, { loader: inRow("loader") });
      case "package":
        return addressOf("histogram", { package: value });
      case "site":
      case "file":
      case "gem":
        return addressOf("histogram", { site: value });
      case "holder":
        return toHolder(table, row, value);
      case "field":
        return toField(inRow("class"), value);
      case "name":
        return table.key === "fields" ? toField(valueOf(factOf(answer, "class")), value) : undefined;
      case "via":
        return toReference(table, row, value);
      case "thread":
        return addressOf("threads", { name: inRow("thread_address") || value });
      default:
        return undefined;
    }
  };
}
