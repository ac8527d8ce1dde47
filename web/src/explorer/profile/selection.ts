// The one choice of time, threads and event that drives every view of a profile.
import { addressWith, allChosen, chosen, followAddress } from "../../address";
import type { Cell, Table } from "../../data";
import { html, link } from "../../dom";
import { LanesView, type Range } from "../../figures/lanes/lanes";
import { tableOf, valueIn } from "../answer";
import { checkBox, formPanel, menu, textField } from "../controls";
import { type Answer, type Options, type ProfileFile, words } from "../server";
import { addressOf, answerPanel, goTo, type Panel } from "../views";

export const selectionKeys = ["event", "from", "to", "thread", "include", "exclude", "idle", "left", "right"];

/** A pattern for exactly these names. */
export const patternFor = (names: string[]) => (names.length > 0 ? `^(${names.map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})$` : "");

const stackOptions = (): Options => ({ event: chosen("event"), idle: chosen("idle") !== "", include: chosen("include"), exclude: chosen("exclude") });
export const timeOptions = (): Options => ({ from: chosen("from"), to: chosen("to") });
export const filterOptions = (): Options => ({ ...stackOptions(), ...timeOptions(), thread: patternFor(allChosen("thread")) });

/** The address of a view with the same selection. */
export const within = (view: string, choices = {}) => addressOf(view, choices, selectionKeys);

/** A server's launch is sampled only after its warm-up. That time is neither idle nor worth the room. */
const startOf = (file: ProfileFile) => (file.firstSample > file.seconds / 5 ? file.firstSample.toFixed(3) : "");

/** What the selection is compared with: by default all that came before it, or else all that came after. */
export function baseline(file: ProfileFile): { from: string; to: string } {
  if (chosen("baseFrom") || chosen("baseTo")) return { from: chosen("baseFrom"), to: chosen("baseTo") };
  return parseFloat(chosen("from")) > Number(startOf(file)) ? { from: startOf(file), to: chosen("from") } : { from: chosen("to"), to: "" };
}

export const hasRange = () => parseFloat(chosen("from")) > 0 || chosen("to") !== "";
const comparesRanges = () => chosen("view") === "compare" && !chosen("other") && hasRange();
const rangeOf = (from: string, to: string): Range | undefined => (from || to ? [Number(from), to ? Number(to) : Infinity] : undefined);

/** With as many decimals as the range's length calls for, and no shorter than it. */
function rounded([from, to]: Range): [string, string] {
  const decimals = Math.min(9, Math.max(0, 2 - Math.floor(Math.log10(to - from))));
  const scale = 10 ** decimals;
  return [(Math.floor(from * scale) / scale).toFixed(decimals), (Math.ceil(to * scale) / scale).toFixed(decimals)];
}

/** Of the flame graph of a row of `stalls`. */
export function addressOfStall(file: ProfileFile, table: Table, row: Cell[], thread = valueIn(table, row, "thread")): string {
  const [from, to] = rounded([Number(valueIn(table, row, "from")), Number(valueIn(table, row, "to"))]);
  const event = ["wall", "lock"].find((name) => file.events.includes(name) && valueIn(table, row, "kind") !== "pause");
  return within("flame", { from, to, thread, ...(event ? { event } : {}) });
}

function timeLine(answer: Answer, file: ProfileFile): HTMLElement[] {
  const figure = answer.figures.find((one) => one.type === "lanes");
  if (!figure) return [];
  const view = new LanesView(figure, {
    chooseRange(range) {
      const [from, to] = rounded(range);
      goTo(addressWith(comparesRanges() ? { baseFrom: from, baseTo: to } : { from, to }));
    },
    chooseThread(name, alongside) {
      const threads = allChosen("thread");
      const others = threads.filter((other) => other !== name);
      const leaves = threads.includes(name) && (alongside || others.length === 0);
      goTo(addressWith({ thread: leaves ? others : [...(alongside ? others : []), name] }));
    },
  });
  const stalls = tableOf(answer, "stalls");
  const foot = html("p", "note lanes-foot");
  followAddress(view.element, () => {
    const base = comparesRanges() ? [rangeOf(baseline(file).from, baseline(file).to)] : [];
    view.mark({ ranges: [rangeOf(chosen("from"), chosen("to")), ...base], threads: allChosen("thread") });
    const longest = stalls && chosen("view") !== "stalls" ? [`${answer.headline[0]} `, link(addressOfStall(file, stalls, stalls.rows[0]), "Select it")] : [];
    foot.replaceChildren(html("span", "", ...longest), ...rangeLinks());
  });
  return [view.element, foot];
}

/** Of the same view with another selection. */
const reselected = (choices: Record<string, string>) => within(chosen("view"), { symbol: chosen("symbol"), by: chosen("by"), ...choices });

function rangeLinks(): HTMLElement[] {
  const [from, to, left, right] = ["from", "to", "left", "right"].map(chosen);
  return [
    ...(hasRange() && (left !== from || right !== to) ? [link(reselected({ left: from, right: to }), "Magnify")] : []),
    ...(from || to || left || right ? [link(reselected({ from: "", to: "", left: "", right: "" }), "All of the time")] : []),
  ];
}

function chosenThreads(): HTMLElement[] {
  const threads = allChosen("thread");
  const label = `${threads.length === 1 ? threads[0] : `${threads.length} threads`} ✕`;
  return threads.length > 0 ? [Object.assign(link(reselected({ thread: "" }), label), { title: "Choose all threads" })] : [];
}

export function selectionPanels(files: string[], file: ProfileFile): Panel[] {
  const controls = [
    menu("event", "Event", file.events),
    ...(file.hasTimes ? [textField("from", "From", "0 s", 6), textField("to", "To", "the end", 6)] : []),
    textField("include", "Stacks with", "", 11),
    textField("exclude", "without", "", 11),
    ...(file.events.includes("wall") ? [checkBox("idle", "Idle threads")] : []),
  ];
  const form = formPanel(controls, { slot: "selection", after: chosenThreads, variant: [...selectionKeys, "symbol", "by"].map(allChosen) });
  if (!file.hasTimes) return [form];
  const question = { words: words("timeline", files, { ...stackOptions(), from: chosen("left") || startOf(file), to: chosen("right"), limit: 1 }), figures: true };
  return [form, answerPanel("time line", question, (answer) => timeLine(answer, file))];
}
