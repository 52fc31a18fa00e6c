import assert from "node:assert/strict";
import { test } from "node:test";
import { insertionFor, withParameter } from "../../assets/ui/forms/insertion.js";
import { describeFacts } from "../../assets/ui/forms/modelFacts.js";
import {
  choicesText,
  describeKeyword,
  fieldsOf,
  furtherTypes,
  otherKeywords,
  parseChoices,
  typeOf,
  withFields,
  withType,
} from "../../assets/ui/forms/schemaEdits.js";
import { schemaFromExample } from "../../assets/ui/forms/schemaInference.js";
import { draftOf, jsonOf } from "../../assets/ui/forms/schemas.js";

const ODD = 'input["a.b"].c[0]';
const stored = (schema) => JSON.parse(JSON.stringify(schema));

test("examples that are texts are shown as texts, and other keywords as JSON", () => {
  assert.equal(describeKeyword("examples", ["Lisbon", 'a "b"']), 'examples: “Lisbon”, “a "b"”');
  assert.equal(describeKeyword("examples", [{ a: 1 }]), 'examples: [{"a":1}]');
  assert.equal(describeKeyword("pattern", "^a"), 'pattern: "^a"');
});

test("a variable is inserted in the way that its place needs", () => {
  assert.equal(insertionFor("template", "Hi {{ a }} ", ODD), `{{ ${ODD} }}`);
  assert.equal(insertionFor("template", "{% if ", ODD), ODD);
  assert.equal(insertionFor("template", "{{", ODD), ` ${ODD}`);
  assert.equal(insertionFor("expression", "", ODD), ODD);
  assert.equal(insertionFor("code", "", ODD), 'input["a.b"]["c"][0]');
  for (const [before, after, value] of [
    ['{"k": ', "}", `{{ ${ODD} }}`],
    ['{"k": "a \\" ', '"}', `a " {{ ${ODD} }}`],
    ['{"k": "{{ ', ' }}"}', `{{ ${ODD} }}`],
  ])
    assert.deepEqual(JSON.parse(before + insertionFor("json", before, ODD) + after), { k: value });
});

test("a query gets a value as a parameter with a name of its own", () => {
  const [name, rows] = withParameter([["order_id", "1"]], 'input["order id"]');
  assert.deepEqual([name, rows[1]], ["order_id_2", ["order_id_2", '{{ input["order id"] }}']]);
  assert.deepEqual(withParameter(rows, 'input["order id"]'), [name, rows]);
  const names = ["input", "nodes.a.ids[0]", 'input["名前"]'].map((one) => withParameter([], one)[0]);
  assert.deepEqual(names, ["input", "ids", "value"]);
});

test("a model's unknown facts are named, and a price of nothing is a price", () => {
  const facts = {
    input_price: 0,
    output_price: 4.5,
    context_window: null,
    tools: true,
    images: false,
    structured_output: null,
    reasoning: true,
  };
  assert.deepEqual(describeFacts(facts), {
    price: "$0 in, $4.50 out per 1M tokens",
    context: "",
    can: ["tools", "reasoning"],
    cannot: ["images"],
    unknown: ["context", "structured output"],
  });
});

test("a schema fits every row of its example", () => {
  const rows =
    '[{"n": 1, "price": 10.0, "x": 1, "note": null, "any": 1, "nil": null, "id": 12345678901234567890, "e": []}, {"n": 2, "price": 3.0, "x": 1.5, "note": "a", "any": "a", "nil": null, "__proto__": true}]';
  assert.deepEqual(schemaFromExample(`\uFEFF\`\`\`json\r\n${rows}\r\n\`\`\``), {
    type: "array",
    items: {
      type: "object",
      properties: {
        n: { type: "integer" },
        price: { type: "number" },
        x: { type: "number" },
        note: { type: ["string", "null"] },
        any: {},
        nil: {},
        id: { type: "integer" },
        e: { type: "array" },
        ["__proto__"]: { type: "boolean" },
      },
      required: ["n", "price", "x", "any"],
    },
  });
});

test("an example adds to a schema, and removes nothing", () => {
  const kept = {
    a: { type: ["number", "null"], minimum: 1 },
    ref: { $ref: "#/$defs/r" },
    scan: { format: "file" },
    absent: { type: "string" },
  };
  const old = {
    type: "object",
    title: "T",
    properties: { ...kept, b: { enum: ["x"] }, c: { type: "string", description: "C" }, field_7: { type: "string" } },
    required: ["absent", "field_7"],
  };
  assert.deepEqual(schemaFromExample('{"b": null}', old).properties.b, { enum: ["x", null] });
  assert.deepEqual(schemaFromExample('{"new": {"n": [1]}, "a": 2, "ref": 1, "scan": "a.pdf", "b": "y", "c": 1}', old), {
    ...old,
    properties: {
      ...kept,
      b: { enum: ["x", "y"] },
      c: { type: "integer", description: "C" },
      new: { type: "object", properties: { n: { type: "array", items: { type: "integer" } } }, required: ["n"] },
    },
    required: ["absent", "new"],
  });
  assert.throws(() => schemaFromExample("[1]", old), /The schema is a form/);
  assert.throws(
    () => schemaFromExample('{"rows": 1}', { type: "object", properties: { rows: { type: "array", items: old } } }),
    /“rows” is a list of forms/,
  );
  assert.throws(() => schemaFromExample("1", { anyOf: [old] }), /written as JSON/);
  assert.deepEqual(schemaFromExample("[1]", withType({}, "form")), { type: "array", items: { type: "integer" } });
});

test("a form that may also be a text stays so", () => {
  const chat = { type: ["object", "string"], properties: { query: { type: "string" } } };
  assert.deepEqual(schemaFromExample('"Hello"', chat), chat);
  const edited = [
    schemaFromExample('{"tone": "dry"}', chat),
    withFields(chat, fieldsOf(chat)),
    withType(withType(chat, "forms"), "form"),
  ];
  for (const schema of edited)
    assert.deepEqual([schema.type, schema.properties.query], [chat.type, chat.properties.query]);
  assert.deepEqual(furtherTypes(chat), [{ type: "string", rest: { ...chat, type: "object" } }]);
});

test("a bad example is refused with the reason", () => {
  const wide = JSON.stringify(Object.fromEntries(Array.from({ length: 201 }, (_, n) => [`k${n}`, 1])));
  const cases = {
    " ": /Paste an example/,
    "{a: 1}": /not valid JSON.*double quotes/,
    [wide]: /over 200 fields/,
    [`${"[".repeat(50_000)}${"]".repeat(50_000)}`]: /nested over 12/,
  };
  for (const [text, message] of Object.entries(cases)) assert.throws(() => schemaFromExample(text), message);
});

test("a field that may be null has its type's input, and can be left empty", () => {
  const schema = {
    type: "object",
    properties: { a: { type: ["number", "null"] }, b: { type: ["string", "null"] } },
    required: ["a"],
  };
  assert.deepEqual(JSON.parse(jsonOf(schema, draftOf(schema, { a: null, b: null }))), { a: null });
});

test("the builder keeps what it has no control for", () => {
  const form = {
    type: "object",
    description: "D",
    properties: { a: { $ref: "#/$defs/a" }, b: true },
    required: ["a", "unlisted"],
    additionalProperties: false,
    $defs: { a: {} },
  };
  assert.deepEqual(
    fieldsOf(form).map(({ part }) => typeOf(part)),
    ["custom", "any"],
  );
  assert.deepEqual(otherKeywords(form, true), ["additionalProperties", "$defs"]);
  assert.deepEqual(withFields(form, fieldsOf(form).toReversed()), form);
  assert.deepEqual(stored(withType(stored(withType(form, "forms")), "form")), form);
  assert.deepEqual(withType({ type: ["integer", "null"], minimum: 1, default: 2 }, "number"), {
    type: ["number", "null"],
    minimum: 1,
    default: 2,
  });
  const choices = ["a, b", 1, null, " c", ""];
  assert.deepEqual(parseChoices(`${choicesText(choices)}, new, "x, y"`, choices), [...choices, "new", "x, y"]);
});
