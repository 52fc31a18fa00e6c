/** The text that puts a variable at the caret, in each language that the large editor takes. */

/** The unclosed `{{` or `{%` that a text ends in, with what follows it. */
export const OPEN_TAG = /\{[{%](?:(?![}%]\}).)*$/s;

/** A template's `nodes.a.k` as Python's `nodes["a"]["k"]`. A key that is in quotes already stays as it is. */
export const toPython = (name) =>
  name.replace(/"(?:\\.|[^"\\])*"|\.([^.[]+)/g, (whole, key) => (key ? `["${key}"]` : whole));

/** What to insert after the text `before`, so that a field with this `control` reads the expression. */
export function insertionFor(control, before, expression) {
  if (control === "code") return toPython(expression);
  if (control === "expression") return expression;
  if (control !== "json") return inTemplate(before, expression);
  const outside = before.replace(/"(?:\\.|[^"\\])*"/gs, "");
  if (!outside.includes('"')) return JSON.stringify(inTemplate("", expression));
  return JSON.stringify(inTemplate(outside.slice(outside.indexOf('"')), expression)).slice(1, -1);
}

function inTemplate(before, expression) {
  if (OPEN_TAG.test(before)) return /[\s([]$/.test(before) ? expression : ` ${expression}`;
  return `${before.endsWith("{") ? " " : ""}{{ ${expression} }}`;
}

/**
 * The name under which a query gets an expression's value, and its `rows` of names and values with that one among them.
 * @returns {[name: string, rows: string[][]]}
 */
export function withParameter(rows, expression) {
  const template = `{{ ${expression} }}`;
  const known = rows.find(([name, value]) => name && value === template);
  if (known) return [known[0], rows];
  const lastKey = /(?:\.?([^.[\]"]+)|\["((?:\\.|[^"\\])*)"\])(?:\[\d+\])*$/.exec(expression);
  const words = (lastKey?.[1] ?? lastKey?.[2] ?? "").match(/[A-Za-z]\w*/g);
  const wanted = words?.join("_") ?? "value";
  let name = wanted;
  for (let number = 2; rows.some((row) => row[0] === name); number++) name = `${wanted}_${number}`;
  return [name, [...rows, [name, template]]];
}
