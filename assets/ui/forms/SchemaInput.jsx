/** The schema builder: a form that edits a JSON Schema. */
import { ArrowUp, Plus, X } from "lucide-react";
import { createContext, use, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { isObject } from "../files/references.js";
import { parseExactly } from "../json.js";
import { CommitOnBlurInput } from "./CommitOnBlurInput.jsx";
import { SchemaExample } from "./SchemaExample.jsx";
import {
  choicesText,
  describeKeyword,
  fieldsOf,
  furtherTypes,
  otherKeywords,
  parseChoices,
  TYPES,
  typeOf,
  withFields,
  withType,
} from "./schemaEdits.js";

const Builder = createContext({ takesFiles: true, draft: null });

/** Edits a JSON Schema. Keywords that it has no control for are listed, and kept. */
export function SchemaInput({ id, text, takesFiles = true, draft }) {
  const write = (schema) => {
    const json = JSON.stringify(schema, null, 2);
    draft.choose(json === "{}" ? "" : json);
  };
  let schema;
  try {
    schema = parseExactly(text || "{}");
  } catch {
    return <p className="callout error">This is not valid JSON. Switch to JSON to fix it.</p>;
  }
  return (
    <Builder value={{ takesFiles, draft }}>
      <Shape id={id} schema={schema} onSchema={write}>
        {typeof schema?.description === "string" && <Hint schema={schema} onSchema={write} />}
      </Shape>
      <SchemaExample schema={schema} takesFiles={takesFiles} onSchema={write} />
    </Builder>
  );
}

/** The type selector of one schema, and the controls for that type. `lead` stands before it, and `children` below. */
function Shape({ id = undefined, label = undefined, schema, onSchema, lead = null, children = null }) {
  const type = typeOf(schema);
  const { takesFiles, draft } = use(Builder);
  const offered = Object.entries(TYPES).filter(([name]) => takesFiles || name === type || !name.startsWith("file"));
  const onItems = (items) => onSchema({ ...schema, items });
  return (
    <div className="shape">
      <div className="shape-line">
        {lead}
        <select
          id={id}
          aria-label={label}
          value={type}
          onChange={({ target }) => onSchema(withType(schema, target.value))}
        >
          {type === "custom" && <option value="custom">Written as JSON</option>}
          {offered.map(([value, [title]]) => (
            <option key={value} value={value}>
              {title}
            </option>
          ))}
        </select>
      </div>
      {children}
      {type === "choice" && (
        <CommitOnBlurInput
          label="Choices, with commas between"
          text={choicesText(schema.enum)}
          draft={draft}
          onText={(text) => onSchema({ ...schema, enum: parseChoices(text, schema.enum) })}
        />
      )}
      <OtherKeywords schema={schema} showsDescription={Boolean(children)} onSchema={onSchema} />
      {type === "list" && (
        <Shape label="Type of an item" lead={<small>Each item is</small>} schema={schema.items} onSchema={onItems} />
      )}
      {type === "form" && <Fields schema={schema} onSchema={onSchema} />}
      {type === "forms" && <OtherKeywords schema={schema.items} showsDescription={false} onSchema={onItems} />}
      {type === "forms" && <Fields schema={schema.items} onSchema={onItems} />}
    </div>
  );
}

/** The input for a schema's description. */
function Hint({ schema, onSchema }) {
  const setHint = (hint) => onSchema({ ...(isObject(schema) && schema), description: hint || undefined });
  return (
    <CommitOnBlurInput label="Hint" text={schema?.description ?? ""} draft={use(Builder).draft} onText={setHint} />
  );
}

/** What else a schema says. Each of those rules can be removed here, and changed in its JSON. */
function OtherKeywords({ schema, showsDescription, onSchema }) {
  const rules = otherKeywords(schema, showsDescription).map((key) => ({
    text: describeKeyword(key, schema[key]),
    rest: { ...schema, [key]: undefined },
  }));
  const types = furtherTypes(schema).map(({ type, rest }) => ({
    text: `may be ${TYPES[type]?.[0].toLowerCase() ?? type}`,
    rest,
  }));
  return (
    <div className="chips keywords">
      {[...types, ...rules].map(({ text, rest }) => (
        <span key={text} className="tag" title={text}>
          <span>{text}</span>
          <button type="button" aria-label={`Remove the rule ${text.split(":")[0]}`} onClick={() => onSchema(rest)}>
            <X size={12} aria-hidden="true" />
          </button>
        </span>
      ))}
    </div>
  );
}

/** The fields of an object schema. */
function Fields({ schema, onSchema }) {
  const fields = fieldsOf(schema);
  const element = useRef(null);
  const write = (next) => onSchema(withFields(schema, next));
  const isTaken = (name) => fields.some((field) => field.name === name);
  const add = () => {
    let number = fields.length + 1;
    while (isTaken(`field_${number}`)) number += 1;
    flushSync(() => write([...fields, { name: `field_${number}`, part: { type: "string" }, isRequired: true }]));
    const name = element.current.children[fields.length].querySelector("input");
    name.focus();
    name.select();
  };
  const moveUp = (position) => {
    write(fields.toSpliced(position - 1, 2, fields[position], fields[position - 1]));
    // The focus follows the field, so that it can be moved again.
    const above = element.current.children[position - 1];
    above.querySelector(position > 1 ? "[data-moves]" : "input").focus();
  };
  return (
    <div ref={element} className="shape">
      {[...fields.entries()].map(([position, field]) => (
        <Property
          key={position}
          {...{ field, isTaken }}
          number={position + 1}
          onChange={(changes) => write(fields.with(position, { ...field, ...changes }))}
          onMoveUp={position ? () => moveUp(position) : undefined}
          onRemove={fields.length > 1 ? () => write(fields.toSpliced(position, 1)) : undefined}
        />
      ))}
      <button type="button" className="button small" onClick={add}>
        <Plus size={14} aria-hidden="true" />
        Add field
      </button>
    </div>
  );
}

/** One field: its name, type and hint, and whether it is required. */
function Property({ field, number, isTaken, onChange, onMoveUp, onRemove }) {
  const [refused, setRefused] = useState("");
  const rename = (name) => {
    const isRefused = name !== field.name && isTaken(name);
    setRefused(isRefused ? name : "");
    if (name && !isTaken(name)) onChange({ name });
  };
  const { draft } = use(Builder);
  const button = (label, Icon, onClick, more = {}) => (
    <button
      type="button"
      className="button quiet square"
      aria-label={label}
      title={label}
      disabled={!onClick}
      onClick={onClick}
      {...more}
    >
      <Icon size={14} aria-hidden="true" />
    </button>
  );
  return (
    <fieldset className="property" aria-label={`Field ${number}`}>
      <Shape
        label="Type"
        lead={<CommitOnBlurInput label="Name" text={field.name} draft={draft} onText={rename} />}
        schema={field.part}
        onSchema={(part) => onChange({ part })}
      >
        {refused && isTaken(refused) && (
          <small className="error" role="alert">
            Another field is called “{refused}”.
          </small>
        )}
        <div className="shape-line details">
          <Hint schema={field.part} onSchema={(part) => onChange({ part })} />
          <label>
            <input
              type="checkbox"
              className="checkbox"
              checked={field.isRequired}
              onChange={({ target }) => onChange({ isRequired: target.checked })}
            />
            Required
          </label>
          {button(`Move field ${number} up`, ArrowUp, onMoveUp, { "data-moves": true })}
          {button(`Remove field ${number}`, X, onRemove)}
        </div>
      </Shape>
    </fieldset>
  );
}
