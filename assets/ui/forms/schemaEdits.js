/** What the schema builder does to a JSON Schema. Each change keeps the keywords that it is not about. */
import { isObject } from "../files/references.js";
import { shapeOf, soleType } from "./schemas.js";

const FORM = { type: "object", properties: { field_1: { type: "string" } }, required: ["field_1"] };

/** @type {Record<string, [title: string, schema: any]>} */
export const TYPES = {
  any: ["Anything", {}],
  string: ["Text", { type: "string" }],
  number: ["Number", { type: "number" }],
  integer: ["Whole number", { type: "integer" }],
  boolean: ["Yes or no", { type: "boolean" }],
  choice: ["One of several", { enum: ["yes", "no"] }],
  list: ["List", { type: "array", items: { type: "string" } }],
  form: ["Form", FORM],
  forms: ["List of forms", { type: "array", items: FORM }],
  file: ["File", { format: "file" }],
  files: ["Files", { type: "array", items: { format: "file" } }],
};

const COMBINING = ["$ref", "anyOf", "oneOf", "allOf", "const"];
const STATING_THE_TYPE = ["type", "enum", "items", "properties", "required", ...COMBINING];

const without = (schema, keys) => Object.fromEntries(Object.entries(schema).filter(([key]) => !keys.includes(key)));

/** Which of `TYPES` a schema has, or "custom" if only its JSON can say. */
export function typeOf(schema) {
  if (!isObject(schema)) return schema === true || schema === undefined ? "any" : "custom";
  const [shape, type] = [shapeOf(schema), soleType(schema)];
  if (["file", "files", "choice"].includes(shape)) return shape;
  if (type === "array") return typeOf(schema.items) === "form" ? "forms" : "list";
  if (type === "object") return "form";
  return shape === "any" && STATING_THE_TYPE.some((key) => key in schema) ? "custom" : shape;
}

/** The schema with another of `TYPES`. A form keeps its fields as it becomes a list of forms, and the reverse. */
export function withType(schema, type) {
  const [old, fresh] = [isObject(schema) ? schema : {}, TYPES[type][1]];
  const was = typeOf(old);
  const { description, title } = old;
  if (was === "form" && type === "forms")
    return {
      type: "array",
      items: without(old, ["description", "title", "$defs"]),
      description,
      title,
      $defs: old.$defs,
    };
  const keepsValues = ["number", "integer"].includes(was) && type === "number";
  const dropped = [
    ...STATING_THE_TYPE,
    ...(keepsValues ? [] : ["default"]),
    ...(old.format === "file" ? ["format"] : []),
  ];
  const next = { ...(was === "forms" && type === "form" ? old.items : fresh), ...without(old, dropped) };
  return withNull({ ...next, ...(fresh.format && { format: fresh.format }) }, allowsNull(old));
}

const allowsNull = (schema) => Array.isArray(schema?.type) && schema.type.includes("null");

/** The schema, with null as a further type if that `isAllowed`. */
export function withNull(schema, isAllowed) {
  return isAllowed && schema.type && !allowsNull(schema) ? { ...schema, type: [schema.type, "null"].flat() } : schema;
}

/** The types that a schema allows besides its own, each with the schema that would no longer allow it. */
export function furtherTypes(schema) {
  if (!Array.isArray(schema?.type) || typeOf(schema) === "custom") return [];
  const own = typeOf(schema) === "form" ? "object" : (soleType(schema) ?? schema.type[0]);
  return schema.type
    .filter((type) => type !== own)
    .map((type) => {
      const rest = schema.type.filter((other) => other !== type);
      return { type, rest: { ...schema, type: rest.length > 1 ? rest : rest[0] } };
    });
}

/** A keyword and its value, as a tag shows them. Examples that are texts read as texts. */
export function describeKeyword(key, value) {
  const isPlain = key === "examples" && Array.isArray(value) && value.every((one) => typeof one === "string");
  return `${key}: ${isPlain ? value.map((one) => `“${one}”`).join(", ") : JSON.stringify(value)}`;
}

/** The keywords that the builder has no control for. */
export function otherKeywords(schema, showsDescription) {
  if (!isObject(schema)) return [];
  const own = {
    choice: ["enum"],
    list: ["items"],
    forms: ["items"],
    files: ["items"],
    file: ["format"],
    form: ["properties", "required"],
  };
  const shown = ["type", ...(own[typeOf(schema)] ?? []), ...(showsDescription ? ["description"] : [])];
  return Object.keys(without(schema, shown));
}

/** An object schema's fields, in order. */
export const fieldsOf = (schema) =>
  Object.entries(schema.properties ?? {}).map(([name, part]) => ({
    name,
    part,
    isRequired: requiredOf(schema).includes(name),
  }));

const requiredOf = (schema) => (Array.isArray(schema.required) ? schema.required : []);

/** The schema with these fields. A name that is required, and has no field, stays required. */
export function withFields(schema, fields) {
  const undeclared = requiredOf(schema).filter((name) => !Object.hasOwn(schema.properties ?? {}, name));
  const required = new Set([...fields.filter((field) => field.isRequired).map((field) => field.name), ...undeclared]);
  return {
    ...schema,
    properties: Object.fromEntries(fields.map(({ name, part }) => [name, part])),
    required: [...required],
  };
}

const wordFor = (choice) =>
  typeof choice === "string" && /^[^\s",]([^,]*[^\s,])?$/.test(choice) ? choice : JSON.stringify(choice);

/** Choices as one line. One that holds a comma is in quotes. */
export const choicesText = (choices) => choices.map(wordFor).join(", ");

/** The choices in a line. Those among the `old` ones keep their types. */
export function parseChoices(text, old) {
  const areNumbers = old.length > 0 && old.every((choice) => typeof choice === "number");
  const words = [...text.matchAll(/\s*("(?:\\.|[^"\\])*"(?=\s*(?:,|$))|[^,]+)/g)].map(([, word]) => word.trim());
  return [...new Set(words)].filter(Boolean).map((word) => {
    const known = old.findIndex((choice) => wordFor(choice) === word);
    if (known >= 0) return old[known];
    if (areNumbers && Number.isFinite(Number(word))) return Number(word);
    return /^".*"$/.test(word) ? word.slice(1, -1).replace(/\\(["\\])/g, "$1") : word;
  });
}
