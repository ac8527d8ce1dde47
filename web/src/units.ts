import type { Interval, Unit } from "./data";

type Scale = readonly [size: number, suffix: string];

const scales: Record<Unit, Scale[]> = {
  number: [[1, ""]],
  samples: [[1, ""]],
  percent: [[1, "%"]],
  seconds: [[1e-9, " ns"], [1e-6, " us"], [1e-3, " ms"], [1, " s"]],
  bytes: [[1, " B"], [2 ** 10, " KiB"], [2 ** 20, " MiB"], [2 ** 30, " GiB"], [2 ** 40, " TiB"]],
};

export function scaleFor(value: number, unit: Unit): Scale {
  const fitting = scales[unit].filter(([size]) => size <= (Math.abs(value) || 1));
  return fitting.at(-1) ?? scales[unit][0];
}

// Making a format takes far longer than using it.
const formats = new Map<number, Intl.NumberFormat>();

export function fixed(value: number, decimals: number): string {
  const digits = Math.min(20, Math.max(0, decimals));
  const known = formats.get(digits) ?? new Intl.NumberFormat("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  formats.set(digits, known);
  return known.format(value || 0);
}

export const formatCount = (count: number) => fixed(count, 0);

export function format(value: number, unit: Unit, digits = 3): string {
  const [size, suffix] = scaleFor(value, unit);
  const isCount = size === 1 && Number.isInteger(value);
  const magnitude = Math.floor(Math.log10(Math.abs(Number((value / size).toPrecision(digits)))));
  return fixed(value / size, isCount ? 0 : digits - 1 - magnitude) + suffix;
}

export function formatChange(value: number, unit: Unit): string {
  return (value > 0 ? "+" : "") + format(value, unit);
}

export function formatInterval({ low, high }: Interval, write: (value: number) => string): string {
  return low === null || high === null ? "" : `${write(low)} to ${write(high)}`;
}

export function formatShare(part: number, whole: number): string {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  const size = Math.abs(percent);
  return `${fixed(percent, size === 0 || size >= 99.95 ? 0 : size < 0.995 ? 2 : 1)}%`;
}
