/** The dialogs of datasets. */
import { useState } from "react";
import { FileScope } from "../files/FileScope.jsx";
import { Form } from "../forms/Form.jsx";
import { ValueForm } from "../forms/SchemaForm.jsx";
import { parseVerbatim } from "../json.js";
import { Modal } from "../Modal.jsx";
import { inWords, needsForm, typedValue } from "./cells.js";
import { call, useAction, useResource } from "./client.js";

const DAY_SECONDS = 24 * 3600;
const SOURCES = { decisions: "Approvers’ edits and rejections", ratings: "Visitors’ ratings", runs: "Past runs" };
const PERIODS = { 1: "The last 24 hours", 7: "The last 7 days", 30: "The last 30 days", 365: "The last year" };
const STATUSES = { completed: "Completed", failed: "Failed", paused: "Paused", "": "Any status" };
const RATINGS = { "": "Good and bad", good: "Good", bad: "Bad" };

/** A form in a dialog. It closes once `onSend` has succeeded, and otherwise shows why that failed. */
export function FormDialog({ heading, action, isDanger = false, className = "", onSend, onClose, children }) {
  const { isBusy, error, perform } = useAction();
  const send = (fields) => perform(() => onSend(fields).then(onClose));
  return (
    <Modal open {...{ heading, className, onClose }}>
      <Form usesDraft={false} onSend={send}>
        {children}
        <ErrorMessage text={error} />
        <div className="actions">
          <button type="button" className="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" className={isDanger ? "button danger" : "button primary"} aria-busy={isBusy}>
            {action}
          </button>
        </div>
      </Form>
    </Modal>
  );
}

export function ErrorMessage({ text }) {
  return text ? (
    <p className="callout error" role="alert">
      {text}
    </p>
  ) : null;
}

/** A labelled select, whose `options` are pairs of a value and its text. */
export function Select({ label, options, ...props }) {
  return (
    <div className="field">
      <label>
        <span>{label}</span>
        <select {...props}>
          {options.map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      </label>
    </div>
  );
}

/** Asks for the name of a dataset or a column. */
export function NameDialog({ name = "", heading, action, onSend, onClose }) {
  return (
    <FormDialog {...{ heading, action, onClose }} onSend={(fields) => onSend(fields.name)}>
      <div className="field">
        <label>
          <span>Name</span>
          <input name="name" defaultValue={name} required maxLength={200} autoComplete="off" data-autofocus />
        </label>
      </div>
    </FormDialog>
  );
}

/** Edits a cell that holds fields, a list or a file, and any whose edit was refused. `current` is what it holds now. */
export function CellDialog({ dataset, heading, value, current, refusal, onSend, onClose }) {
  const isForm = needsForm(value);
  const [text, setText] = useState(isForm ? JSON.stringify(value, null, 2) : inWords(value));
  const [isJson, setIsJson] = useState(false);
  const parsed = isForm ? parseVerbatim(text) : typedValue(text, value);
  const send = async () => {
    if (parsed === undefined) throw new Error("That is not valid JSON. Mend it, or cancel.");
    await onSend(parsed);
  };
  return (
    <FormDialog {...{ heading, onClose }} className="wide" action={refusal ? "Save mine" : "Save"} onSend={send}>
      {refusal && (
        <div className="callout warning" role="alert">
          <p>{refusal}</p>
          {current !== undefined && <p className="cell-now">It now holds: {inWords(current) || "nothing"}</p>}
        </div>
      )}
      <div data-autofocus-first="true">
        {isForm && !isJson ? (
          <FileScope dataset={dataset} uploads>
            <ValueForm label="Value" json={text} onJson={setText} />
          </FileScope>
        ) : (
          <textarea
            aria-label="Value"
            className={isForm ? "tall code" : "tall"}
            value={text}
            onChange={({ target }) => setText(target.value)}
          />
        )}
      </div>
      {isForm && (
        <small>
          <button type="button" className="link" disabled={parsed === undefined} onClick={() => setIsJson(!isJson)}>
            {isJson ? "Edit in a form" : "Edit as JSON"}
          </button>
        </small>
      )}
    </FormDialog>
  );
}

/** Collects rows from a flow's past: into `dataset`, or without one into the flow's own. */
export function CollectDialog({ dataset = null, onAdded, onClose }) {
  const { value: every, error } = useResource("/flows");
  const fits = ({ id, project }) => !dataset || (dataset.flow ? id === dataset.flow : project === dataset.project);
  const flows = (every ?? []).filter(fits).map(({ id, name }) => [id, name]);
  const [source, setSource] = useState("decisions");
  const send = async ({ flow, days, status, rating, limit }) => {
    const since = Date.now() / 1000 - Number(days) * DAY_SECONDS;
    const choices = { status: status || null, rating: rating || null, limit: limit && Number(limit) };
    onAdded(await call("POST", `/flows/${flow}/examples`, { source, since, dataset: dataset?.id, ...choices }));
  };
  return (
    <FormDialog heading="Add rows from a flow" action="Add the rows" onSend={send} onClose={onClose}>
      <ErrorMessage text={error?.message} />
      {every && !flows.length && <p className="callout">There is no flow whose runs can be added here.</p>}
      <Select label="Flow" name="flow" required options={flows} data-autofocus />
      <div className="two-columns">
        <Select
          label="What to add"
          options={Object.entries(SOURCES)}
          value={source}
          onChange={({ target }) => setSource(target.value)}
        />
        <Select label="Period" name="days" options={Object.entries(PERIODS)} defaultValue="30" />
      </div>
      {source === "ratings" && <Select label="Rating" name="rating" options={Object.entries(RATINGS)} />}
      {source === "runs" && (
        <>
          <Select label="Status" name="status" options={Object.entries(STATUSES)} />
          <div className="field">
            <label>
              <span>At most</span>
              <input name="limit" type="number" min={1} max={10000} defaultValue={200} required />
            </label>
            <small>The latest are taken.</small>
          </div>
        </>
      )}
    </FormDialog>
  );
}
