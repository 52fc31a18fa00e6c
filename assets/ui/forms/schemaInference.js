/** Inferring a JSON Schema from an example of the data. */
import { isObject, isReference } from "../files/references.js";
import { parseVerbatim } from "../json.js";
import { typeOf, withNull } from "./schemaEdits.js";

const MAX_CHARACTERS = 1_000_000;
const MAX_FIELDS = 200;
const MAX_DEPTH = 12;

/**
 * The schema of a pasted example. Where `old` has a field of the same name and type, its other keywords are kept.
 *
 * Throws an Error whose message is for the user.
 */
export function schemaFromExample(pasted, old = {}, takesFiles = true) {
  const text = pasted.trim().replace(/^```\w*\s([\s\S]*)```$/, "$1"); // as a model's answer is often copied
  if (!text) throw new Error("Paste an example first.");
  if (text.length > MAX_CHARACTERS)
    throw new Error("This example is over a million characters long. Paste a part of it.");
  let value;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new Error(
      `This is not valid JSON: ${error.message}. Put names and texts in double quotes, and no comma before a closing bracket.`,
    );
  }
  let fields = 0;
  const infer = (all, before, depth) => {
    if (depth > MAX_DEPTH) throw new Error(`This example is nested over ${MAX_DEPTH} levels deep. Paste a part of it.`);
    const values = all.filter((one) => one !== null);
    const types = new Set(values.map((one) => jsonType(one, takesFiles)));
    if (types.has("number")) types.delete("integer");
    const [type] = types;
    const known = isObject(before) ? before : {};
    const notes = Object.fromEntries(Object.entries(known).filter(([key]) => ["title", "description"].includes(key)));
    if (types.size !== 1) return types.size ? notes : known;
    if (type === "file") return { format: "file", ...notes };
    if (typeOf(known) === "choice" && all.every((one) => known.enum.includes(one))) return known;
    const isSameType = !known.enum && [known.type].flat().includes(type);
    const schema = withNull({ ...(isSameType ? known : notes), type }, values.length < all.length);
    if (type === "array") {
      const items = values.flat();
      return items.length ? { ...schema, items: infer(items, schema.items, depth + 1) } : schema;
    }
    if (type !== "object") return schema;
    const columns = columnsOf(values);
    fields += columns.length;
    if (fields > MAX_FIELDS) throw new Error(`This example has over ${MAX_FIELDS} fields. Paste a part of it.`);
    const isAlwaysGiven = ([, cells]) => cells.length === values.length && !cells.includes(null);
    return {
      ...schema,
      properties: Object.fromEntries(
        columns.map(([key, cells]) => [key, infer(cells, schema.properties?.[key], depth + 1)]),
      ),
      required: columns.filter(isAlwaysGiven).map(([key]) => key),
    };
  };
  return infer([parseVerbatim(text) ?? value], old, 0);
}

/** A value's type. A number is whole only if it is written so: 10.0 is not. */
function jsonType(value, takesFiles) {
  if (typeof value === "number" || JSON.isRawJSON?.(value))
    return /^-?\d+$/.test(JSON.stringify(value)) ? "integer" : "number";
  if (takesFiles && isReference(value)) return "file";
  return Array.isArray(value) ? "array" : typeof value;
}

/** Each key that any of the objects has, with its values. */
function columnsOf(objects) {
  const columns = new Map();
  for (const [key, value] of objects.flatMap(Object.entries)) {
    if (!columns.has(key)) columns.set(key, []);
    columns.get(key).push(value);
  }
  return [...columns];
}
