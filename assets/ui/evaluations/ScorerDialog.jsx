/** The small form that fills in a scorer. */
import { useId, useState } from "react";
import { requestEdit } from "../editor/actions.js";
import { draft } from "../editor/draft.js";
import { ModelPicker } from "../forms/ModelPicker.jsx";
import { SchemaInput } from "../forms/SchemaInput.jsx";
import { TemplateInput } from "../forms/TemplateInput.jsx";
import { Modal } from "../Modal.jsx";
import { expressionOf, keyExpression } from "./readyScorers.js";

/** The menu of scorers. `name` is what a new one is called. */
export const KINDS = {
  equals: { title: "Equals a column", about: "The output is the row’s right answer.", name: "correct" },
  contains: { title: "Contains", about: "The output holds a phrase, or a column’s cell.", name: "contains" },
  schema: { title: "Fits a schema", about: "The output has the right fields and types.", name: "fits" },
  judge: { title: "A model’s judgement", about: "A model checks the output against your rubric.", name: "quality" },
  expression: { title: "Your own expression", about: "True or false, or a number from 0 to 1.", name: "score" },
};

const SCHEMA = '{"type": "object", "properties": {"field_1": {"type": "string"}}, "required": ["field_1"]}';
const BLANK = { field: "", text: "", isLoose: true, score: "", schema: SCHEMA, rubric: "", model: "" };
const LABEL_COLUMN = /^(expected|label|category|class|intent|answer|target|wanted)$/i;

/** The dialog. It stays open, with the reason, if the server refuses the scorer. */
export function ScorerDialog({ initial, datasets, taken, onClose }) {
  const { kind, replaces } = initial;
  const [typed, setTyped] = useState({ ...BLANK, name: freeName(KINDS[kind].name, taken), ...initial });
  const [[isSaving, refusal], setOutcome] = useState([false, ""]);
  const values = { column: kind === "equals" ? likeliestLabel(datasets[0]) : "", ...typed };
  const set = (changes) => setTyped({ ...typed, ...changes });
  const save = async (event) => {
    event.preventDefault();
    if (isSaving) return;
    setOutcome([true, ""]);
    const { name, rubric, model, column, schema } = values;
    const score = expressionOf(values);
    const content = {
      name,
      replaces,
      score,
      rubric,
      model,
      reference: column,
      schema_text: kind === "schema" ? schema : "",
    };
    const refused = await requestEdit("save scorer", content);
    if (refused) setOutcome([false, refused]);
    else onClose();
  };
  // In the schema's own inputs, Enter only finishes a name.
  const keepOpen = (event) => event.key === "Enter" && event.target.matches(".shape input") && event.preventDefault();
  return (
    <Modal open heading={KINDS[kind].title} onClose={onClose}>
      <form className="stack" onSubmit={save} onKeyDown={keepOpen} data-autofocus-first="true">
        <Inputs values={values} datasets={datasets} set={set} />
        <Labelled label="Name" help="What the score is called in the results, and in a gate.">
          {(id) => (
            <input id={id} required value={values.name} onChange={({ target }) => set({ name: target.value })} />
          )}
        </Labelled>
        {refusal && (
          <p className="callout error" role="alert">
            {refusal}
          </p>
        )}
        <div className="actions">
          <button type="submit" className="button primary">
            {replaces === undefined ? "Add the scorer" : "Save the scorer"}
          </button>
        </div>
      </form>
    </Modal>
  );
}

/** The inputs that one kind of scorer has. */
function Inputs({ values, datasets, set }) {
  const { kind, replaces } = values;
  const bound = (name) => ({ value: values[name], onChange: ({ target }) => set({ [name]: target.value }) });
  const column = (label, none) => (
    <ColumnInput {...{ label, none, datasets }} value={values.column} onValue={(name) => set({ column: name })} />
  );
  if (kind === "schema") {
    const edit = { choose: (schema) => set({ schema: schema || "{}" }) };
    return (
      <Labelled label="The output is">
        {(id) => <SchemaInput id={id} text={values.schema} takesFiles={false} draft={edit} />}
      </Labelled>
    );
  }
  if (kind === "judge") {
    if (replaces !== undefined) return <p className="muted">To change the rubric or the model, open the judge.</p>;
    const example = "The reply is polite, answers the question, and promises no refund.";
    return (
      <>
        <Labelled label="Rubric" help="It becomes the instructions of a sub-flow, which you can open and edit.">
          {(id) => <textarea id={id} required className="tall" placeholder={example} {...bound("rubric")} />}
        </Labelled>
        {column("Reference answer", "None")}
        <Labelled label="Model">
          {(id) => (
            <ModelPicker
              id={id}
              flow={draft.get().flow}
              placeholder="The default"
              value={values.model}
              onText={(model) => set({ model })}
            />
          )}
        </Labelled>
      </>
    );
  }
  if (kind === "expression") {
    const cells = datasets.flatMap(({ columns }) => columns.map((name) => keyExpression("row", name)));
    return (
      <Labelled label="Expression" help="It sees output, input and row.">
        {(id) => (
          <TemplateInput
            id={id}
            required
            isBare
            className="code tall"
            placeholder="output | length < 200"
            spellCheck={false}
            names={["output", "input", "row", ...new Set(cells)]}
            value={values.score}
            onText={(score) => set({ score })}
            onBlur={() => {}}
          />
        )}
      </Labelled>
    );
  }
  return (
    <>
      {kind === "equals" ? column("Column with the right answer") : column("What to look for", "A phrase")}
      {kind === "contains" && !values.column && (
        <Labelled label="Phrase">{(id) => <input id={id} required {...bound("text")} />}</Labelled>
      )}
      <Labelled label="Field of the output" help="If the output is a form, and one of its fields counts.">
        {(id) => <input id={id} placeholder="The whole output" spellCheck={false} {...bound("field")} />}
      </Labelled>
      <Labelled label="Ignore case, and spaces at the ends" control="switch">
        {(id) => (
          <input
            id={id}
            type="checkbox"
            checked={values.isLoose}
            onChange={({ target }) => set({ isLoose: target.checked })}
          />
        )}
      </Labelled>
    </>
  );
}

/** A column, picked from those of the datasets, or else typed. With `none`, it may be left out. */
function ColumnInput({ label, none, datasets, value, onValue }) {
  const [wantsToType, setWantsToType] = useState(false);
  const known = datasets.flatMap(({ columns }) => columns);
  const isTyped = wantsToType || (value ? !known.includes(value) : !none && !known.length);
  const choose = ({ target }) => {
    setWantsToType(target.value === "other");
    onValue(target.value.startsWith(":") ? target.value.slice(1) : "");
  };
  const type = ({ target }) => {
    setWantsToType(true);
    onValue(target.value);
  };
  const hasMenu = Boolean(none) || known.length > 0;
  return (
    <Labelled label={label}>
      {(id) => (
        <>
          {hasMenu && (
            <select id={id} value={isTyped ? "other" : `:${value}`} onChange={choose}>
              {none && <option value=":">{none}</option>}
              {datasets.map(({ id, name, columns }) => (
                <optgroup key={id} label={`Columns of ${name}`}>
                  {columns.map((column) => (
                    <option key={column} value={`:${column}`}>
                      {column}
                    </option>
                  ))}
                </optgroup>
              ))}
              <option value="other">{known.length ? "Another column…" : "A column…"}</option>
            </select>
          )}
          {isTyped && (
            <input
              {...(hasMenu ? { "aria-label": "Name of the column" } : { id })}
              required
              placeholder="The column’s name"
              spellCheck={false}
              value={value}
              onChange={type}
            />
          )}
        </>
      )}
    </Labelled>
  );
}

/** A label and a help text round the control that `children` makes from an id. */
function Labelled({ label, help = "", control = undefined, children }) {
  const id = useId();
  return (
    <div className="field" data-control={control}>
      <label htmlFor={id}>{label}</label>
      {children(id)}
      <small>{help}</small>
    </div>
  );
}

function likeliestLabel({ columns, input } = { columns: [], input: "" }) {
  return (
    columns.find((name) => LABEL_COLUMN.test(name)) ?? columns.findLast((name) => name !== input) ?? columns[0] ?? ""
  );
}

function freeName(wanted, taken) {
  let name = wanted;
  for (let number = 2; taken.includes(name); number++) name = `${wanted}_${number}`;
  return name;
}
