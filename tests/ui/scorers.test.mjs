import assert from "node:assert/strict";
import { test } from "node:test";
import { expressionOf, formOf } from "../../assets/ui/evaluations/readyScorers.js";

const NAMES = ["label", "right answer", 'the "best" one', "a\\b", "größe", "x] == row[y", "line\nbreak", "2nd"];
const read = (score) => formOf({ name: "s", score, schema: "", judge: "" });

test("a ready scorer opens in the form that made it, whatever its column is called", () => {
  for (const name of NAMES) {
    for (const [isLoose, field] of [
      [true, ""],
      [false, name],
    ]) {
      for (const form of [
        { kind: "equals", column: name },
        { kind: "contains", column: name, text: "" },
        { kind: "contains", column: "", text: name },
      ]) {
        const values = { ...form, isLoose, field, name: "s" };
        assert.deepEqual(read(expressionOf(values)), values);
      }
    }
  }
});

test("an expression that no form would write stays one's own", () => {
  const own = ["output == row.a or true", "output | string | trim | lower == row.a", '"\x01" in output | string'];
  for (const score of own) assert.deepEqual(read(score), { kind: "expression", name: "s", score });
});
