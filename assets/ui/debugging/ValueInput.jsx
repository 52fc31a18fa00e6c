/** The inputs for a value that the designer edits while debugging. */
import { useState } from "react";
import { ValueForm } from "../forms/SchemaForm.jsx";
import { schemaOf, shapeOf } from "../forms/schemas.js";
import { parseVerbatim } from "../json.js";

const MAX_FORM_LENGTH = 50_000; // characters of JSON. A larger value would be too many inputs.

/** A form drawn from the value, or its JSON for a change of shape. `onJson` gets each change, as JSON text. */
export function ValueInput({ label, json, onJson }) {
  const value = parseVerbatim(json);
  const [isForm, setIsForm] = useState(
    () => typeof value === "string" || (value !== undefined && json.length <= MAX_FORM_LENGTH),
  );
  // The form of an object shows only the labels of its fields.
  const hasFields = isForm && shapeOf(schemaOf(value)) === "form";
  return (
    <div className="value-input" data-has-fields={hasFields}>
      {hasFields && <strong aria-hidden="true">{label}</strong>}
      {isForm ? (
        <ValueForm label={label} json={json} onJson={onJson} />
      ) : (
        <label className="field">
          <span>{label}</span>
          <textarea className="code" spellCheck={false} value={json} onChange={({ target }) => onJson(target.value)} />
        </label>
      )}
      <button
        type="button"
        className="link"
        disabled={!isForm && value === undefined}
        onClick={() => setIsForm(!isForm)}
      >
        {isForm ? "Edit as JSON" : "Edit in a form"}
      </button>
    </div>
  );
}
