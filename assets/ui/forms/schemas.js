/**
 * Converting between JSON values and the drafts of a schema form.
 *
 * A draft mirrors its schema: an object for a form, an array for a list, and JSON text for anything else, so that a
 * number keeps the digits that were typed. What is not filled in is null.
 */
import { isObject, isReference, REFERENCE_KEYS } from "../files/references.js";

/** A property's key, as a label. */
export const labelOf = (key) => key.replace(/(?<=[^_])_(?=[^_])/g, " ").replace(/^./, (first) => first.toUpperCase());

/** The schema without its alternative of null, which is how Python declares what is optional. */
function withoutNull(schema) {
  const others = Array.isArray(schema?.anyOf) ? schema.anyOf.filter((one) => one?.type !== "null") : [];
  return others.length === 1 ? others[0] : schema;
}

/** A schema's type, if it has just one apart from null. */
export function soleType(schema) {
  const types = [schema?.type].flat().filter((type) => type !== "null");
  return types.length === 1 ? types[0] : undefined;
}

const isFile = (schema) => schema?.format === "file" && schema.type !== "string";

/** Which control a schema needs. */
export function shapeOf(schema) {
  const inner = withoutNull(schema);
  if (isFile(inner)) return "file";
  if (inner?.type === "array" && isFile(inner.items)) return "files";
  if (Array.isArray(schema?.enum)) return "choice";
  const type = soleType(schema);
  if ([schema?.type].flat().includes("object") && Object.keys(schema.properties ?? {}).length) return "form";
  if (type === "array" && shapeOf(schema.items) !== "any") return "list";
  return ["string", "number", "integer", "boolean"].includes(type) ? type : "any";
}

/** Whether an empty input stands for null. */
export const blankIsNull = (schema) =>
  Boolean(schema?.blankIsNull) ||
  (Array.isArray(schema?.type) && schema.type.includes("null") && shapeOf(schema) !== "any");

/** The draft for a value, or for the schema's default. */
export function draftOf(schema, given) {
  const value = given === undefined ? schema?.default : given;
  switch (shapeOf(schema)) {
    case "form": {
      const own = (key) => (value && Object.hasOwn(value, key) ? value[key] : undefined);
      return Object.fromEntries(Object.entries(schema.properties).map(([key, part]) => [key, draftOf(part, own(key))]));
    }
    case "list":
      return Array.isArray(value) ? value.map((item) => draftOf(schema.items, item)) : [];
    case "file":
      return isReference(value) ? JSON.stringify(value) : null;
    case "files":
      return Array.isArray(value) && value.every(isReference) ? JSON.stringify(value) : null;
    default:
      return value === undefined || (value === null && blankIsNull(schema)) ? null : JSON.stringify(value, null, 2);
  }
}

/** A draft as JSON text. Null for an optional part that was left empty. */
export function jsonOf(schema, draft, isRequired = true) {
  const shape = shapeOf(schema);
  if (shape === "form") {
    const part = (key) => jsonOf(schema.properties[key], draft[key], schema.required?.includes(key) ?? false);
    const keys = Object.keys(schema.properties).filter((key) => part(key) !== null);
    return isRequired || !isBlank(draft)
      ? `{${keys.map((key) => `${JSON.stringify(key)}: ${part(key)}`).join(",\n")}}`
      : null;
  }
  if (shape === "list") {
    return isRequired || draft.length ? `[${draft.map((item) => jsonOf(schema.items, item)).join(",\n")}]` : null;
  }
  if (shape === "boolean") return draft ?? "false";
  if (blankIsNull(schema)) return draft ?? (isRequired || schema.blankIsNull ? "null" : null);
  return draft ?? (isRequired ? ({ file: "null", files: "[]" }[shape] ?? '""') : null);
}

const isPlainReference = (value) =>
  isReference(value) && Object.keys(value).every((key) => REFERENCE_KEYS.includes(key));

/**
 * A schema whose form holds all of a value, and gives it back unchanged.
 *
 * Where the value's `declared` schema has a file that the value lacks, the form can take one.
 */
export function schemaOf(value, declared = undefined) {
  if (isPlainReference(value)) return { format: "file" };
  if (typeof value === "string") return { type: "string", minLength: 0 };
  if (typeof value === "boolean") return { type: "boolean" };
  if (typeof value === "number" || JSON.isRawJSON?.(value)) return { type: "number" };
  if (Array.isArray(value) && value.length)
    return { type: "array", items: value.map((item) => schemaOf(item)).reduce(commonSchema) };
  if (isObject(value) && !isReference(value)) {
    const lacking = Object.entries(declared?.properties ?? {}).filter(
      ([key, part]) => !Object.hasOwn(value, key) && takesFiles(part),
    );
    const own = Object.entries(value).map(([key, part]) => [key, schemaOf(part, declared?.properties?.[key])]);
    return { type: "object", properties: Object.fromEntries([...own, ...lacking]), required: Object.keys(value) };
  }
  const isEmpty = shapeOf(declared) === "file" ? value === null : Array.isArray(value);
  if (isEmpty && takesFiles(declared)) return { ...declared, minItems: 0 };
  const inner = withoutNull(declared);
  if (Array.isArray(value)) return shapeOf(inner) === "list" ? inner : { type: "array", items: schemaOf("") };
  if (value !== null) return {};
  return ["number", "integer"].includes(inner?.type) ? { type: inner.type, ...BLANK_IS_NULL } : BLANK_IS_NULL;
}

const BLANK_IS_NULL = { blankIsNull: true, minLength: 0 }; // an empty input, in place of the word "null"

const takesFiles = (schema) => ["file", "files"].includes(shapeOf(schema));

/** The schema that holds the values of both. */
function commonSchema(one, other) {
  if (JSON.stringify(one) === JSON.stringify(other)) return one;
  const types = [...new Set([one.type, other.type])].filter(Boolean);
  const isLeaf = (schema) => schema.blankIsNull || ["string", "number"].includes(schema.type);
  if (types.length === 1 && isLeaf(one) && isLeaf(other)) return { type: types[0], ...BLANK_IS_NULL };
  if (!one.required || JSON.stringify(one.required) !== JSON.stringify(other.required)) return {};
  const common = one.required.map((key) => [key, commonSchema(one.properties[key], other.properties[key])]);
  return { ...one, properties: Object.fromEntries(common) };
}

export const isBlank = (draft) => draft === null || (typeof draft === "object" && Object.values(draft).every(isBlank));
