// What src/serve answers. src/report/view.cpp writes an Answer, and src/cli/open/explorer.cpp a FileKind.
import type { Cell, PageData } from "../data";

export interface Fact {
  key: string;
  title: string;
  cell: Cell;
}

export interface Finding {
  share: string;
  amount: string;
  title: string;
  tone: string;
  symbol: string;
  reasons: string[];
  diff: string[];
  source: string[];
  firstLine: number;
  markedLine: number;
}

export interface Answer extends PageData {
  command: string;
  sides: Fact[];
  headline: string[];
  findings: Finding[];
  closing: string[];
  warnings: string[];
  summary: Fact[];
}

export interface HeapFile {
  kind: "heap";
  ruby: boolean;
  hasValues: boolean;
  schema: string;
}

export interface ProfileFile {
  kind: "profile";
  events: string[];
  isRecording: boolean;
  hasTimes: boolean;
  seconds: number;
  firstSample: number;
  hasLeaks: boolean;
  hasLedger: boolean;
}

export type FileKind = HeapFile | ProfileFile | { kind: "runs" };

export interface ServedFile {
  name: string;
  state: FileKind | { stage: string; done: number } | { error: string };
}

/** The words of a command, after `perfgap`. */
export interface Question {
  words: string[];
  figures?: boolean;
}

const mostKeptBytes = 64e6;
const kept = new Map<string, { reply: unknown; bytes: number }>();

async function request(path: string, options: RequestInit = {}): Promise<{ reply: unknown; bytes: number }> {
  const response = await fetch(path, options).catch((error: unknown) => {
    throw options.signal?.aborted ? error : new Error("the server does not answer; is `perfgap open` still running?");
  });
  const text = await response.text();
  if (response.ok) return { reply: JSON.parse(text), bytes: text.length };
  if (response.status === 413) throw new Error("the query is longer than 64 KiB");
  const isOurs = response.headers.get("Content-Type") === "application/json";
  throw new Error(isOurs ? (JSON.parse(text) as { error: string }).error : text);
}

/** Recent replies are kept, which makes Back immediate. */
async function post(path: string, body: string, signal?: AbortSignal): Promise<unknown> {
  const result = kept.get(path + body) ?? (await request(path, { method: "POST", body, signal }));
  kept.delete(path + body);
  let bytes = result.bytes;
  for (const [key, older] of [...kept].reverse()) if ((bytes += older.bytes) > mostKeptBytes) kept.delete(key);
  kept.set(path + body, result);
  return result.reply;
}

export const ask = async (question: Question, signal?: AbortSignal) => (await post("answer", JSON.stringify(question), signal)) as Answer;
export const kindOf = async (file: string) => (await post("open", file)) as FileKind;
export const listFiles = async () => (await request("files")).reply as ServedFile[];

export type Options = Record<string, string | number | boolean | string[]>;

/** An option that is empty or false is left out, and nothing that the reader typed can pass for one. */
export function words(command: string, operands: string[], options: Options = {}): string[] {
  const flags = Object.entries(options).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => {
      if (typeof value === "boolean" || value === "") return value ? [`--${name}`] : [];
      return String(value).startsWith("-") ? [`--${name}=${value}`] : [`--${name}`, String(value)];
    }),
  );
  const given = operands.filter((operand) => operand !== "");
  const rest = given.some((operand) => operand.startsWith("-")) ? [...flags, "--", ...given] : [...given, ...flags];
  return [...command.split(" "), ...rest];
}
