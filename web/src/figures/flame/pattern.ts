// Patterns as --include and --thread take them; see names_matching in src/profile/views/filter.cpp.

const posixClasses: Record<string, string | undefined> = {
  alnum: "0-9A-Za-z", alpha: "A-Za-z", ascii: "\\0-\\x7f", blank: "\\t ", cntrl: "\\0-\\x1f\\x7f", digit: "0-9", graph: "!-~",
  lower: "a-z", print: " -~", punct: "!-\\/:-@\\[-`{-~", space: "\\t-\\r ", upper: "A-Z", word: "\\w", xdigit: "0-9A-Fa-f",
};

const literal = (text: string) => text.replace(/\W/gu, (letter) => `\\u{${(letter.codePointAt(0) ?? 0).toString(16)}}`);

const escapes = String.raw`\\[pPx]\{[^}]*\}|\\[pP].|\\.`;
const setTokens = new RegExp(String.raw`\[:\w+:\]|${escapes}|\]`, "gu");
const tokens = new RegExp(
  String.raw`\\Q.*?(?:\\E|$)|${escapes}|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\(\?(?:P<\w+>|<?[=!])|\{\d+(?:,\d*)?\}|[{}\]]`,
  "gu",
);

/** One piece of RE2's syntax in JavaScript's. What only JavaScript knows is refused, as the command refuses it. */
function translate(token: string): string {
  if (/^(\\[1-9cku]|\(\?<?[=!]|\[\^?\])$/.test(token)) throw new SyntaxError(token);
  if (token.startsWith("\\Q")) return literal(token.slice(2).replace(/\\E$/, ""));
  if (/^\\[pP]/.test(token)) {
    const name = token.slice(2).replace(/[{}]/g, "");
    return `${token.slice(0, 2)}{${name.length > 2 && name !== "Any" ? "Script=" : ""}${name}}`;
  }
  if (token.startsWith("\\x{")) return `\\u${token.slice(2)}`;
  if (token === "\\A" || token === "\\z") return token === "\\A" ? "^" : "$";
  if (/^(\\[^0-9A-Za-z]|[{}\]])$/.test(token)) return literal(token.slice(-1));
  if (token.startsWith("(?P<")) return "(";
  if (!token.startsWith("[")) return token;
  const members = token.slice(1, -1).replace(/(\\[dws])-/gi, "$1\\-");
  return `[${members.replace(setTokens, (part) => (part.startsWith("[:") ? (posixClasses[part.slice(2, -2)] ?? "\\:") : translate(part)))}]`;
}

function expressionOf(pattern: string): RegExp | null {
  const anyCase = pattern.startsWith("(?i)");
  try {
    return new RegExp(pattern.slice(anyCase ? 4 : 0).replace(tokens, translate), anyCase ? "iu" : "u");
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}

/** Which names hold the pattern, literally or as an expression. Null if it is no expression and stands in no name. */
export function namesMatching(names: string[], pattern: string): boolean[] | null {
  const expression = expressionOf(pattern);
  const matches = names.map((name) => name.includes(pattern) || (expression?.test(name) ?? false));
  return expression || matches.includes(true) ? matches : null;
}

export const escaped = (name: string) => name.replace(/[\\^$.|?*+()[\]{}]/g, "\\$&");
