/** A dataset's cells, as a grid shows them and as a person types them. */
import { isObject, isReference } from "../files/references.js";
import { labelOf } from "../forms/schemas.js";
import { parseVerbatim } from "../json.js";

export const countOf = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** A row's cell. A column may have any name, even "constructor". */
export const cellOf = (row, column) => (Object.hasOwn(row.cells, column) ? row.cells[column] : "");

/** Whether a value is edited in a form, and not as text. */
export const needsForm = (value) => isObject(value) || Array.isArray(value);

/** A value as labelled text. */
export function inWords(value, separator = " · ") {
  if (isReference(value)) return String(value.name ?? "A file");
  if (Array.isArray(value)) return value.map((item) => inWords(item, ", ")).join("; ");
  if (!isObject(value)) return typeof value === "string" ? value : JSON.stringify(value);
  const fields = Object.entries(value).map(([key, part]) => `${labelOf(key)}: ${inWords(part, ", ")}`);
  return fields.join(separator);
}

/** What a typed text stands for. A number stays a number, and true or false stays so, if the text is still one. */
export function typedValue(text, like) {
  const kindOf = (value) => (JSON.isRawJSON?.(value) ? "number" : typeof value);
  const parsed = parseVerbatim(text);
  return ["number", "boolean"].includes(kindOf(like)) && kindOf(parsed) === kindOf(like) ? parsed : text;
}

/** What an empty cell's editor starts from: the value that was proposed, or else another one of its column. */
export function modelFor(row, column, rows) {
  const own = cellOf(row, column);
  if (own !== "") return own;
  if (column === "expected" && cellOf(row, "proposed") !== "") return row.cells.proposed;
  return emptied(rows.map((other) => cellOf(other, column)).find((value) => value !== "") ?? "");
}

function emptied(value) {
  if (isReference(value)) return value;
  if (Array.isArray(value)) return value.slice(0, 1).map(emptied);
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, emptied(part)]));
  return { string: "", number: 0, boolean: false }[typeof value] ?? value;
}

/** What became of the rows that were offered to a dataset. */
export function describeAdded({ added, skipped, notes }) {
  const before = `${countOf(skipped, "row")} had been added before.`;
  return [added ? `Added ${countOf(added, "row")}.` : "Nothing is new.", skipped > 0 && before, ...notes]
    .filter(Boolean)
    .join(" ");
}
