/** Inferring a JSON Schema from an example of the data. */
import { isObject, isReference } from "../files/references.js";
import { parseVerbatim } from "../json.js";
import { fieldsOf, typeOf, withFields, withNull, withType } from "./schemaEdits.js";

const MAX_CHARACTERS = 1_000_000;
const MAX_FIELDS = 200;
const MAX_DEPTH = 12;

/**
 * The `old` schema, extended to describe a pasted example. It keeps its fields and rules.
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
  if (typeOf(old) === "custom")
    throw new Error("An example cannot extend a schema that is written as JSON. Choose another type above first.");
  let fields = 0;
  const infer = (all, before, depth, place) => {
    if (depth > MAX_DEPTH) throw new Error(`This example is nested over ${MAX_DEPTH} levels deep. Paste a part of it.`);
    if (["custom", "file", "files"].includes(typeOf(before))) return before;
    const known = isObject(before) ? before : {};
    const values = all.filter((one) => one !== null);
    const types = new Set(values.map((one) => jsonType(one, takesFiles)));
    if (types.has("number")) types.delete("integer");
    const type = types.size > 1 ? "any" : [...types][0];
    if (typeOf(known) === "choice" && !["object", "array", "file"].some((one) => types.has(one)))
      return {
        ...known,
        enum: [...new Map([...known.enum, ...all].map((one) => [JSON.stringify(one), one])).values()],
      };
    if (!type) return withNull(known, true);
    const schema = withNull(retyped(known, type, place), values.length < all.length);
    if (type === "array") {
      const items = values.flat();
      return items.length ? { ...schema, items: infer(items, schema.items, depth + 1, place) } : schema;
    }
    if (type !== "object") return schema;
    const columns = columnsOf(values);
    fields += columns.size;
    if (fields > MAX_FIELDS) throw new Error(`This example has over ${MAX_FIELDS} fields. Paste a part of it.`);
    const merged = new Map(ownFields(schema).map((field) => [field.name, field]));
    for (const [name, cells] of columns) {
      const { part, isRequired = cells.length === values.length && !cells.includes(null) } = merged.get(name) ?? {};
      merged.set(name, { name, isRequired, part: infer(cells, part, depth + 1, `The field “${name}”`) });
    }
    return withFields(schema, [...merged.values()]);
  };
  return infer([parseVerbatim(text) ?? value], old, 0, "The schema");
}

/** The schema with a type that allows values of `type`. A change that would remove fields is refused. */
function retyped(schema, type, place) {
  const allowed = [schema.type].flat();
  if (!schema.enum && (allowed.includes(type) || (type === "integer" && allowed.includes("number")))) return schema;
  if (ownFields(schema).length || ownFields(schema.items).length) {
    const what = schema.items ? "a list of forms" : "a form";
    throw new Error(`${place} is ${what}, but the example has something else there. Change one of them to match.`);
  }
  if (!["object", "array"].includes(type)) return withType(schema, type);
  return { type, ...withType(schema, "any") };
}

/** A schema's fields, without those that the builder added and nobody has changed. */
const ownFields = (schema) =>
  fieldsOf(schema ?? {}).filter(
    ({ name, part }) => !(/^field_\d+$/.test(name) && JSON.stringify(part) === '{"type":"string"}'),
  );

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
  return columns;
}
