import { chosen } from "../../address";
import { type Child, html } from "../../dom";
import { figureSections } from "../../figures/sections";
import { tableSection } from "../../table";
import { actions, commandLine, factOf, header, valueOf } from "../answer";
import { checkBox, type Control, formPanel, menu, textArea, textField } from "../controls";
import { type Answer, ask, type HeapFile, type Options, words } from "../server";
import { addressOf, answerPanel, goTo, type Panel, type Views } from "../views";
import { heapLinks, toHolders, toInstances, toObject } from "./links";
import { pageKeys, pageOptions, pager, rowsPerPage } from "./pager";
import { dominatorsQuestion, DominatorTree } from "./tree";

const firstQuery = "SELECT address, class, retained\nFROM objects\nORDER BY retained DESC\nLIMIT 20";

const fromAddress = (...keys: string[]): Options => Object.fromEntries(keys.map((key) => [key, chosen(key)]));
const ticked = (...keys: string[]): Options => Object.fromEntries(keys.map((key) => [key, chosen(key) !== ""]));
const form = (controls: Control[], submit?: string) => formPanel(controls, { resets: pageKeys, submit });
/** Only a link sets these, and their fields show while they are set. */
const narrowedBy = (...keys: string[]) => keys.filter(chosen).map((key) => textField(key, key[0].toUpperCase() + key.slice(1)));
const sameLoader = () => ({ loader: chosen("loader") });
const classField = textField("class", "Class", "A name, or a pattern with *", 32);

interface Drawing {
  onward?: (answer: Answer) => Child[];
  /** Whether the command takes --skip. */
  paged?: boolean;
  figures?: boolean;
  slot?: string;
}

function tablesOf(answer: Answer, paged = false): HTMLElement[] {
  const link = heapLinks(answer);
  // What a collection holds matters more than how it does so.
  const tables = [...answer.tables].sort((x, y) => Number(y.key === "elements") - Number(x.key === "elements"));
  const isOfOneThread = valueOf(factOf(answer, "threads")) === "1";
  return tables.map((table) => tableSection({ ...table, detail: table.detail && !isOfOneThread && !chosen("table") }, { link, pager: paged ? pager(table) : undefined }));
}

function objectActions(answer: Answer): Child[] {
  const [address, own, classAddress, described] = ["address", "class", "class_address", "describes"].map((key) => valueOf(factOf(answer, key)));
  const name = described || own;
  const short = name.replace(/^(?:[a-z]\w*\.)+/, "");
  return [
    actions([
      ["What it retains", addressOf("dominators", { address })],
      ["More paths from the roots", addressOf("paths", { address })],
      [`Each ${short}`, toInstances(name)],
      ["Their holders", toHolders(name)],
      ["Its class", !described && classAddress !== "" && toObject(classAddress)],
    ]),
  ];
}

/** A box for an address or a class, from any view. */
export function heapFinder(): HTMLElement {
  const label = "Go to a class or an address";
  const input = Object.assign(html("input"), { type: "search", placeholder: label, ariaLabel: label, spellcheck: false, required: true });
  const element = Object.assign(html("form", "", input), { hidden: true });
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const text = input.value.trim();
    goTo(/^0x[\da-f]+$/i.test(text) ? toObject(text) : addressOf("histogram", { class: text.includes("*") ? text : `*${text}*` }));
  });
  return element;
}

export function heapViews(dump: string, file: HeapFile, dumps: string[]): Views {
  function answer(command: string, operands: string[], options: Options, { onward, paged, figures, slot = "main" }: Drawing = {}): Panel {
    const question = { words: words(`heap ${command}`, operands, { ...options, ...(paged ? pageOptions() : {}) }), figures };
    return answerPanel(slot, question, (found) => [
      header(found, { object: toObject }),
      ...(onward?.(found) ?? []),
      commandLine(found),
      ...figureSections(found.figures, { objectLink: toObject }),
      ...(figures ? [] : tablesOf(found, paged)),
    ]);
  }
  const origins = file.ruby ? ["site", "file", "gem", "generation"] : ["package", "loader"];

  function tree(): Panel {
    const [top, question] = [chosen("address"), dominatorsQuestion(dump, chosen("address"))];
    const draw = async (signal: AbortSignal) => {
      const first = await ask(question, signal);
      return [header(first, { object: toObject }), commandLine(first), new DominatorTree(dump, top, first, signal).element];
    };
    return { slot: "main", key: JSON.stringify(question), draw };
  }

  function histogram(): Panel[] {
    const loader = /0x[\da-f]+$/.exec(chosen("loader"))?.[0];
    const onward = () => (loader ? [actions([["The loader itself", toObject(loader)]])] : []);
    const order = menu("sort", "Order", ["bytes", "objects", "retained"]);
    return [
      form([classField, ...narrowedBy("package", "loader", "site"), menu("by", "A row for each", ["class", ...origins]), order]),
      answer("histogram", [dump, chosen("class")], { live: true, ...fromAddress("by", "sort", "package", "loader", "site") }, { paged: true, onward }),
    ];
  }

  function instances(): Panel[] {
    const controls = [
      classField,
      ...narrowedBy("loader"),
      checkBox("subclasses", "Subclasses"),
      textField("where", "Where", "size>100"),
      textField("fields", "Fields", "name,owner.id"),
      menu("state", "State", [["", "any"], "live", "strong", "soft", "weak", "finalizer", "phantom", "unreachable"]),
      menu("sort", "Order", ["retained", "bytes", ["dump", "as in the dump"]]),
    ];
    const sort = chosen("sort") === "dump" ? "" : chosen("sort") || "retained";
    const options = { ...fromAddress("where", "fields", "state", "loader"), ...ticked("subclasses"), sort };
    const onward = () => [actions([["Their holders", toHolders(chosen("class"), sameLoader())], ["Their duplicates", file.hasValues && addressOf("duplicates", { class: chosen("class") })]])];
    return [form(controls), answer("instances", [dump, chosen("class")], options, { paged: true, onward })];
  }

  function inspector(): Panel[] {
    const shown = answer("show", [dump, chosen("address")], {}, { paged: true, onward: objectActions });
    const path = { words: words("heap path", [dump, chosen("address")], { values: true, limit: rowsPerPage }) };
    const drawPath = (found: Answer) => [...tablesOf({ ...found, tables: found.tables.map((table) => ({ ...table, title: "Shortest path from a GC root" })) }), commandLine(found)];
    return chosen("table") ? [shown] : [shown, answerPanel("second", path, drawPath)];
  }

  function difference(): Panel[] {
    const others = dumps.filter((other) => other !== dump);
    const other = chosen("other") || others[0];
    // Dumps are usually named in the order in which they were taken.
    const isLater = dumps.indexOf(other) > dumps.indexOf(dump);
    const controls = [menu("other", "Compare with", others), menu("by", "A row for each", ["class", ...origins.filter((by) => by !== "package")])];
    const [earlier, later] = isLater ? [dump, other] : [other, dump];
    if (isLater) location.replace(addressOf("diff", { file: later, other: earlier, by: chosen("by") }));
    return [form(controls), answer("diff", [earlier, later], fromAddress("by"))];
  }

  function duplicates(): Panel[] {
    const controls = [textField("class", "Class", "Strings, arrays and boxes", 32), textField("by", "Only the fields", "name,owner.id"), checkBox("deep", "With all that they retain")];
    return [form(controls), answer("duplicates", [dump, chosen("class")], { ...fromAddress("by"), ...ticked("deep") }, { paged: true })];
  }

  function sql(): Panel[] {
    const schema = () => [html("details", "", html("summary", "", html("h2", "", "Tables and functions")), html("pre", "", file.schema))];
    return [
      form([textArea("query", "One statement of SQLite. Ctrl+Enter runs it.", firstQuery)], "Run"),
      ...(chosen("query") ? [answer("sql", [dump, chosen("query")], {}, { paged: true })] : []),
      { slot: "second", key: file.schema, draw: schema },
    ];
  }

  const threads = () => [form([textField("name", "Thread", "A part of its name")]), answer("threads", [dump, chosen("name")], { values: true }, { paged: true })];
  return {
    suspects: { tab: "Suspects", panels: () => [answer("leaks", [dump], { values: true })] },
    dominators: { tab: "Dominators", panels: () => [tree()] },
    treemap: { tab: "Treemap", panels: () => [answer("report", [dump], { values: true, limit: 1 }, { figures: true })] },
    histogram: { tab: "Histogram", panels: histogram },
    ...(file.ruby ? {} : { threads: { tab: "Threads", panels: threads } }),
    ...(file.hasValues ? { duplicates: { tab: "Duplicates", panels: duplicates }, collections: { tab: "Collections", panels: () => [answer("collections", [dump], {})] } } : {}),
    sql: { tab: "SQL", panels: sql },
    ...(dumps.length > 1 ? { diff: { tab: "Diff", panels: difference } } : {}),
    summary: { tab: "Summary", panels: () => [answer("summary", [dump], {})] },
    instances: { panels: instances },
    object: { panels: inspector },
    paths: { panels: () => [answer("path", [dump, chosen("address")], { values: true, paths: 5 })] },
    holders: {
      panels: () => [
        form([classField, ...narrowedBy("loader"), checkBox("subclasses", "Subclasses")]),
        answer("holders", [dump, chosen("class")], { ...ticked("subclasses"), ...sameLoader() }, { onward: () => [actions([["The instances", toInstances(chosen("class"), sameLoader())]])] }),
      ],
    },
  };
}
