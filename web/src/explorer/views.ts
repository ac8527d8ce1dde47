// A view is a list of panels, worked out from the address alone.
import { addressWith, allChosen, type Choices } from "../address";
import type { Child } from "../dom";
import { type Answer, ask, type Question } from "./server";

export interface Panel {
  /** While a panel loads, the one before it in the same slot stays in sight. */
  slot: string;
  /** A panel with the same key is not drawn again. */
  key: string;
  draw: (signal: AbortSignal) => Child[] | Promise<Child[]>;
}

export interface View {
  /** A view without a tab is reached by links. */
  tab?: string;
  panels: () => Panel[];
}

/** By name; the first is the one that opens. */
export type Views = Record<string, View>;

export function answerPanel(slot: string, question: Question, draw: (answer: Answer) => Child[], variant: unknown = ""): Panel {
  return { slot, key: JSON.stringify([question, variant]), draw: async (signal) => draw(await ask(question, signal)) };
}

/** The address of a view of the same file, with only these choices and those of the keys that are `kept`. */
export function addressOf(view: string, choices: Choices = {}, kept: string[] = []): string {
  const carried = Object.fromEntries(["file", ...kept].map((key) => [key, allChosen(key)]));
  return addressWith({ ...carried, view, ...choices }, new URLSearchParams());
}

/** For the table of `top --by line`: the dearest first, with all that they call. */
export const onlyLinesOf = (symbol: string): Choices => ({ "rows.filter": symbol, "rows.order": "-total_pct" });

export function goTo(address: string) {
  location.hash = address;
}
