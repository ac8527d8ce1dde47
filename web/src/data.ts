// What src/report/page_data.cpp embeds in the page. A number that does not exist is null.

export type Unit = "number" | "seconds" | "bytes" | "samples" | "percent";

/** Only the explorer gets values other than numbers, and objects. */
export type Cell = string | [shown: string, value: number | string | boolean | null, tone?: string, object?: string];

export interface Table {
  key: string;
  title: string;
  note: string;
  detail: boolean;
  firstRows: number;
  rowsLeftOut: number;
  rowsSkipped: number;
  sortable: boolean;
  /** The first rows of groups that stay together when it is sorted. */
  groups?: number[];
  columns: { key: string; title: string; numeric: boolean; hidden: boolean }[];
  rows: Cell[][];
}

export interface Interval {
  low: number | null;
  high: number | null;
}

export interface RunPlot {
  type: "runs";
  unit: Unit;
  groups: (Interval & { name: string; runs: (number | null)[]; mean: number | null })[];
}

export interface Curves {
  type: "curves";
  unit: Unit;
  lines: { group: string; seconds: (number | null)[]; values: (number | null)[] }[];
}

export interface Waterfall {
  type: "waterfall";
  unit: Unit;
  startName: string;
  endName: string;
  start: number | null;
  steps: (Interval & { name: string; delta: number | null; significant: boolean })[];
}

/** See FlameGraph::Timeline in src/report/figures.h. */
export interface Timeline {
  edges: number[];
  threads: [name: string, id: number][];
  command: string;
  threadPattern: string;
  endsEarly: boolean;
  symbolTable: string;
  count: number;
  costs: string;
}

export interface FlameGraph {
  type: "flame";
  unit: Unit;
  differential: boolean;
  aName: string;
  bName: string;
  names: string[];
  nodeCount: number;
  quantum: number;
  nodes: string;
  timeline?: Timeline;
}

export interface Treemap {
  type: "treemap";
  unit: Unit;
  /** `field` and `address` are empty where a node has none. */
  nodes: [parent: number, name: string, field: string, total: number | null, address: string][];
}

export interface Trends {
  type: "trends";
  unit: Unit;
  xName: string;
  lines: { group: string; dashed: boolean; points: (Interval & { x: number; value: number | null })[] }[];
}

export interface HeatMap {
  type: "heatmap";
  cellBytes: number;
  kinds: string[];
  /** `kinds` has a digit for each cell. */
  rows: { address: string; kinds: string; sampled: [cell: number, samples: number, hottest: string][] }[];
}

export interface Lane {
  type: "thread" | "others" | "pauses" | "memory";
  name: string;
  unit: Unit;
  full: number;
  threads: number;
  /** In thousandths of `full`, for equal slices of time. */
  series: { name: string; heights: number[] }[];
}

export interface Lanes {
  type: "lanes";
  from: number;
  to: number;
  lanes: Lane[];
}

/** A figure that `leads` shows the answer, and goes before all tables. */
export type Figure = { title: string; note: string; leads?: boolean } & (RunPlot | Curves | Waterfall | FlameGraph | Treemap | Trends | HeatMap | Lanes);

export interface PageData {
  tables: Table[];
  figures: Figure[];
}
