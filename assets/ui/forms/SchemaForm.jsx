/** Forms that are generated from a JSON Schema. */
import { Plus, X } from "lucide-react";
import { useId, useMemo, useRef, useState } from "react";
import { FileField } from "../files/FileField.jsx";
import { hasFiles, isReference } from "../files/references.js";
import { parseExactly, parseVerbatim } from "../json.js";
import { useStoredDraft } from "./drafts.js";
import { blankIsNull, draftOf, isBlank, jsonOf, labelOf, schemaOf, shapeOf } from "./schemas.js";

/** The inputs for a JSON Schema. The enclosing form gets the value as JSON text, under `name`. */
export function SchemaForm({ name, label, schemaJson, initialJson, draftKey, takesFocus = !draftKey }) {
  const schema = useMemo(() => parseExactly(schemaJson || "null"), [schemaJson]);
  const [kept, keep] = useStoredDraft(draftKey && `${name} ${draftKey}`);
  const draft = kept ? JSON.parse(kept) : draftOf(schema, initialJson ? parseExactly(initialJson) : undefined);
  return (
    <div className="stack schema-form" data-autofocus-first={takesFocus}>
      <Part {...{ schema, label, draft }} isWhole onDraft={(next) => keep(JSON.stringify(next))} />
      <input type="hidden" name={name} value={jsonOf(schema, draft)} />
    </div>
  );
}

/** The inputs for a value, drawn from that value itself. `onJson` gets each change, as JSON text. */
export function ValueForm({ label, json, declared = undefined, onJson }) {
  const [{ schema, draft }, setForm] = useState(() => {
    const value = parseVerbatim(json);
    const schema = schemaOf(value, declared);
    return { schema, draft: draftOf(schema, value) };
  });
  const onDraft = (next) => {
    setForm({ schema, draft: next });
    const text = jsonOf(schema, next);
    onJson(JSON.stringify(parseVerbatim(text), null, 2) ?? text);
  };
  return (
    <div className="stack schema-form value-form">
      <Part {...{ schema, label, draft, onDraft }} isWhole />
    </div>
  );
}

/** The inputs for one part of a schema. */
function Part(props) {
  const views = { form: Fields, list: Items, file: Files, files: Files, any: Anything };
  const View = views[shapeOf(props.schema)] ?? Leaf;
  return <View {...props} label={props.schema?.title ?? props.label} />;
}

/** The inputs for an object's properties. */
function Fields({ schema, label, draft, isWhole, isRequired, onDraft }) {
  const change = useMergingChange(draft, onDraft);
  const isNeeded = isWhole || isRequired || !isBlank(draft);
  const parts = Object.entries(schema.properties).map(([key, part]) => (
    <Part
      key={key}
      schema={part}
      label={labelOf(key)}
      draft={draft[key]}
      isRequired={isNeeded && (schema.required?.includes(key) ?? false)}
      onDraft={(next) => change((now) => ({ ...now, [key]: next }))}
    />
  ));
  return (
    <fieldset className={isWhole ? "stack" : "stack nested"} aria-label={label}>
      {schema.description && <small>{schema.description}</small>}
      {parts}
    </fieldset>
  );
}

/** The inputs for an array's items, with buttons to add and remove one. */
function Items({ schema, label, draft, onDraft }) {
  const [removals, setRemovals] = useState(0); // rows are told apart by position, so a removal draws them anew
  const change = useMergingChange(draft, onDraft);
  const remove = (position) => {
    setRemovals(removals + 1);
    onDraft(draft.toSpliced(position, 1));
  };
  return (
    <fieldset className="items">
      <legend>{label}</legend>
      {schema.description && <small>{schema.description}</small>}
      {[...draft.entries()].map(([position, item]) => (
        <div key={`${removals} ${position}`} className="item">
          <Part
            schema={schema.items}
            label={`${label} ${position + 1}`}
            draft={item}
            isRequired
            onDraft={(next) => change((now) => now.with(position, next))}
          />
          <button
            type="button"
            className="button quiet square"
            aria-label={`Remove item ${position + 1}`}
            onClick={() => remove(position)}
          >
            <X size={14} aria-hidden="true" />
          </button>
        </div>
      ))}
      <button type="button" className="button small" onClick={() => onDraft([...draft, draftOf(schema.items)])}>
        <Plus size={14} aria-hidden="true" />
        Add item
      </button>
    </fieldset>
  );
}

/** Changes a draft from its latest state. Two uploads can finish before the form is drawn again. */
function useMergingChange(draft, onDraft) {
  const latest = useRef(draft);
  latest.current = draft;
  return (update) => {
    latest.current = update(latest.current);
    onDraft(latest.current);
  };
}

/** The labelled upload field for a file, or for a list of them. */
function Files({ schema, label, draft, isWhole, isRequired, onDraft, children = null }) {
  const id = useId();
  const multiple = shapeOf(schema) === "files";
  const references = [JSON.parse(draft)].flat().filter(isReference);
  const onChange = (next) => onDraft(next.length ? JSON.stringify(multiple ? next : next[0]) : null);
  const needsOne = Boolean(isWhole || isRequired) && (multiple ? schema.minItems > 0 : schema.minItems !== 0);
  return (
    <div className="field" data-control="file">
      <div className="field-head">
        <label htmlFor={id}>{label}</label>
        {children}
      </div>
      <FileField {...{ id, references, multiple, onChange }} isRequired={needsOne} />
      <small>{schema.description}</small>
    </div>
  );
}

/** The inputs for a value of no declared type. A whole input can also be a file, or keep those of the last run. */
function Anything(props) {
  const { schema, label, draft, isWhole, onDraft } = props;
  const [mode, setMode] = useState(() => {
    const value = parseVerbatim(draft);
    if (typeof value === "string" || !hasFiles(value)) return "text";
    return { file: "file", any: "text" }[shapeOf(schemaOf(value))] ?? "form";
  });
  const toggle = () => {
    onDraft(null);
    setMode(mode === "text" ? "file" : "text");
  };
  const button = isWhole && !schema?.type && (
    <button type="button" className="shown" aria-pressed={mode === "file"} onClick={toggle}>
      {mode === "form" ? "Clear" : "File"}
    </button>
  );
  if (mode === "text") return <Leaf {...props}>{button}</Leaf>;
  if (mode === "file")
    return (
      <Files {...props} schema={{ ...schema, format: "file" }}>
        {button}
      </Files>
    );
  return (
    <div className="field">
      <div className="field-head">
        <strong>{label}</strong>
        {button}
      </div>
      <ValueForm label={label} json={draft} onJson={onDraft} />
    </div>
  );
}

/** The labelled input for a single value. */
function Leaf({ schema, label, draft, isWhole, isRequired, onDraft, children = null }) {
  const id = useId();
  const shape = shapeOf(schema);
  const [isJson, setIsJson] = useState(shape === "any" && (draft ? textOf(draft) === null : Boolean(schema?.type)));
  const toggle = () => {
    if (draft) onDraft(isJson ? JSON.stringify(textOf(draft) ?? draft) : textOf(draft));
    setIsJson(!isJson);
  };
  const required = Boolean(isRequired) && schema?.minLength !== 0 && !blankIsNull(schema);
  const props = { id, required, className: `${isWhole ? "tall" : ""} ${isJson ? "code" : ""}` };
  return (
    <div className="field" data-control={shape === "boolean" ? "switch" : shape}>
      <div className="field-head">
        <label htmlFor={id}>{label}</label>
        {children}
        {shape === "any" && !schema?.blankIsNull && (
          <button type="button" className="shown" aria-pressed={isJson} onClick={toggle}>
            JSON
          </button>
        )}
      </div>
      <LeafControl {...{ shape, schema, draft, isJson, props, onDraft }} />
      <small>{schema?.description}</small>
    </div>
  );
}

/** The input element for a single value's type. */
function LeafControl({ shape, schema, draft, isJson, props, onDraft }) {
  const asTyped = { ...props, value: draft ?? "", onChange: ({ target }) => onDraft(target.value || null) };
  if (shape === "boolean") {
    return (
      <input
        id={props.id}
        type="checkbox"
        checked={draft === "true"}
        onChange={({ target }) => onDraft(String(target.checked))}
      />
    );
  }
  if (shape === "choice") {
    return (
      <select {...asTyped}>
        <option value="">Choose…</option>
        {schema.enum.map((choice) => {
          const json = JSON.stringify(choice, null, 2);
          return (
            <option key={json} value={json}>
              {typeof choice === "string" ? choice : json}
            </option>
          );
        })}
      </select>
    );
  }
  if (shape === "number" || shape === "integer") {
    // An input takes ".5" and "007", and JSON does not.
    const asJson = ({ target }) =>
      onDraft(target.value.replace(/^(-?)\./, "$10.").replace(/^(-?)0+(?=\d)/, "$1") || null);
    return (
      <input
        {...props}
        type="number"
        defaultValue={draft ?? ""}
        step={shape === "integer" ? 1 : "any"}
        min={schema.minimum}
        max={schema.maximum}
        onChange={asJson}
      />
    );
  }
  if (isJson) return <textarea {...asTyped} spellCheck={false} />;
  const onChange = ({ target }) => onDraft(target.value ? JSON.stringify(target.value) : null);
  return <textarea {...props} value={draft ? (textOf(draft) ?? draft) : ""} onChange={onChange} />;
}

/** The string that a JSON text holds, or null if it holds anything else. */
function textOf(json) {
  try {
    const value = JSON.parse(json);
    return typeof value === "string" ? value : null;
  } catch {
    return null;
  }
}
