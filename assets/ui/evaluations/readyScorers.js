/** The ready scorers: the expressions that their forms write, and how those are read back into a form. */
/** @import { ScorerView } from "#server" */

const LOOSELY = " | string | trim | lower";
const QUOTED = String.raw`"(?:[^"\\\0-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*"`;
const KEY = String.raw`(?:\.[A-Za-z_]\w*|\[${QUOTED}\])`;
const EQUALS = new RegExp(`^output(${KEY})?((?: \\| string \\| trim \\| lower)?) == row(${KEY})\\2$`);
const CONTAINS = new RegExp(
  `^(?:row(${KEY})|(${QUOTED}))((?: \\| string \\| trim \\| lower)?) in output(${KEY})?(?:\\3| \\| string)$`,
);

/** How an expression reads `key` of `root`. */
export const keyExpression = (root, key) =>
  /^[A-Za-z_]\w*$/.test(key) ? `${root}.${key}` : `${root}[${JSON.stringify(key)}]`;

const readKey = (part = "") => (part.startsWith("[") ? JSON.parse(part.slice(1, -1)) : part.slice(1));

/** The expression for the values of a form. Empty if that kind of scorer has none. */
export function expressionOf({ kind, field, column, text, isLoose, score }) {
  const output = field ? keyExpression("output", field) : "output";
  const [cell, filters] = [keyExpression("row", column), isLoose ? LOOSELY : ""];
  if (kind === "equals") return `${output}${filters} == ${cell}${filters}`;
  if (kind === "contains")
    return `${column ? cell : JSON.stringify(text)}${filters} in ${output}${filters || " | string"}`;
  return kind === "expression" ? score : "";
}

/**
 * The values of the form that would have made a scorer.
 * @param {ScorerView} scorer
 * @returns {Record<string, any>}
 */
export function formOf({ name, score, schema, judge }) {
  if (judge) return { kind: "judge", name };
  if (schema) return { kind: "schema", name, schema };
  const form = readyFormOf(score);
  const isSame = form && expressionOf({ text: "", score, ...form }) === score;
  return isSame ? { ...form, name } : { kind: "expression", name, score };
}

function readyFormOf(score) {
  const [equals, contains] = [EQUALS.exec(score), CONTAINS.exec(score)];
  if (equals) return { kind: "equals", field: readKey(equals[1]), isLoose: !!equals[2], column: readKey(equals[3]) };
  if (!contains) return null;
  const [, column, text = '""', filters, field] = contains;
  return {
    kind: "contains",
    column: readKey(column),
    text: JSON.parse(text),
    isLoose: !!filters,
    field: readKey(field),
  };
}

/**
 * What a scorer checks, in words. Empty for one's own expression.
 * @param {Record<string, any>} form
 */
export function describe({ kind, field, column, text }) {
  const subject = field ? `The output’s ${field}` : "The output";
  const descriptions = {
    equals: `${subject} equals the column ${column}`,
    contains: `${subject} contains ${column ? `the column ${column}` : `“${text}”`}`,
    schema: "The output fits a schema",
    judge: "A sub-flow judges the output",
  };
  return descriptions[kind] ?? "";
}
