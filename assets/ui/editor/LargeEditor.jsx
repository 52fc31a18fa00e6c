/** The large editor: one field of the inspector in a dialog, beside the variables that it can read. */
/** @import { Variable } from "#server" */
import { useEffect, useId, useState } from "react";
import { CodeInput } from "../forms/CodeInput.jsx";
import { insertionFor, withParameter } from "../forms/insertion.js";
import { TemplateInput } from "../forms/TemplateInput.jsx";
import { Modal } from "../Modal.jsx";
import { draft } from "./draft.js";
import { request } from "./request.js";
import { SaveError } from "./SaveError.jsx";
import { useFieldEdit } from "./textEdits.js";
import { VariableTree } from "./VariableTree.jsx";

const PREVIEW_PAUSE_MS = 150;
const TEMPLATES = ["template", "json", "expression"];

/**
 * The dialog. It has no text of its own: `edit` is the field's, so closing it can lose nothing.
 *
 * `control` is the field's, or "sql". `ownNames` are the variables that only this field has.
 */
export function LargeEditor({ input, control, edit, stored, subject, run, names, ownNames, filters, caret, onClose }) {
  const id = useId();
  const isOffline = draft.use((state) => state.isOffline);
  const hasVariables = Boolean(subject.key) && control !== "lines";
  const asked = { key: subject.key, run: run.id, field: String(input.path[0]), seq: run.seq, isNew: subject.isNew };
  /** @type {Variable[] | undefined} */
  const variables = useAnswer("variables", hasVariables && asked, 0);
  const hasPreview = hasVariables && TEMPLATES.includes(control);
  const preview = useAnswer("preview", hasPreview && { ...asked, control, text: edit.text }, PREVIEW_PAUSE_MS);
  const parameters = useFieldEdit(subject, "params", "Values", "pairs");

  const area = () => /** @type {HTMLTextAreaElement} */ (document.getElementById(id));

  useEffect(() => {
    const opened = /** @type {HTMLTextAreaElement} */ (document.getElementById(id));
    opened.setSelectionRange(caret[0], caret[1]);
    focusAtCaret(opened);
  }, [id, caret]);
  const asParameter = (expression) => {
    const rows = JSON.parse(parameters.text || "[]");
    const [name, next] = withParameter(rows, expression);
    if (next !== rows) parameters.choose(JSON.stringify(next));
    return `:${name}`;
  };
  const insert = (expression) => {
    const before = edit.text.slice(0, area().selectionStart);
    const text = control === "sql" ? asParameter(expression) : insertionFor(control, before, expression);
    focusAtCaret(area());
    document.execCommand("insertText", false, text); // the only way that the browser can undo
  };
  const close = () => {
    edit.finish();
    onClose();
  };
  const props = {
    id,
    value: edit.text,
    placeholder: input.placeholder,
    "aria-label": input.label,
    "aria-invalid": Boolean(edit.refusal),
    "aria-describedby": `${id}-help`,
    "data-autofocus": true,
    onBlur: edit.finish,
  };
  const problem = subject.problems?.find(({ message }) => message.startsWith(`The "${asked.field}" of`));
  const own = ownNames.filter((name) => !variables?.some(({ expression }) => expression === name));
  return (
    <Modal
      open
      className="large-editor"
      heading={[input.label, subject.id].filter(Boolean).join(" of ")}
      onClose={close}
    >
      <div className="panes" title="">
        <div className="writing">
          <TextArea {...{ control, props, names, filters }} onText={edit.type} />
          {edit.refusal && <SaveError typed={edit} stored={stored} />}
          {control === "sql" && parameters.refusal && <SaveError typed={parameters} stored={parameters.stored} />}
          {hasPreview && <Preview text={preview} template={edit.text} problem={problem} hasRun={Boolean(run.id)} />}
        </div>
        {hasVariables && (
          <VariableTree
            variables={variables && [...own.map(nameAlone), ...variables]}
            hasRun={Boolean(run.id)}
            onInsert={insert}
          />
        )}
      </div>
      <div className="actions">
        <small id={`${id}-help`} className={isOffline ? "apart warning" : "apart"}>
          {isOffline ? "There is no connection. Your text is kept, and saved when it returns." : input.help}
        </small>
        <button type="button" className="button primary" onClick={close}>
          Done
        </button>
      </div>
    </Modal>
  );
}

/** Focuses a text area with its caret in view. The browser scrolls there only as the focus arrives. */
function focusAtCaret(area) {
  area.blur();
  area.focus();
}

const nameAlone = (name) => ({ name, expression: name, value: null, is_group: false });

/** The text area for a type of control. */
function TextArea({ control, props, names, filters, onText }) {
  if (control === "code") return <CodeInput {...props} onText={onText} />;
  const isCode = !["template", "lines"].includes(control);
  const looks = { className: isCode ? "code" : "", spellCheck: !isCode };
  if (!TEMPLATES.includes(control))
    return <textarea {...props} {...looks} onChange={({ target }) => onText(target.value)} />;
  return (
    <TemplateInput {...props} {...looks} {...{ names, filters, onText }} isBare={control === "expression"} isLarge />
  );
}

/** What the template gives with the last run's values, or why that is not known. */
function Preview({ text, template, problem, hasRun }) {
  const reason = !hasRun
    ? "Run or rehearse the flow to see this text with its values filled in."
    : /\{[{%]/.test(template)
      ? "The last run does not have all the values for this text."
      : "Insert a variable to see this text with the last run’s values.";
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <section className="preview" aria-label="Preview" tabIndex={0}>
      <small>Preview</small>
      {problem && <small className={problem.severity}>{problem.message}</small>}
      {text || (!problem && text !== undefined && <span className="muted">{reason}</span>)}
    </section>
  );
}

/** One route's latest answer. It is asked again when the question changes, or the connection returns. */
function useAnswer(route, question, pause) {
  const [answer, setAnswer] = useState(undefined);
  const isOffline = draft.use((state) => state.isOffline);
  const json = question && !isOffline && JSON.stringify(question);
  useEffect(() => {
    if (!json) return;
    let isNeeded = true;
    const timer = setTimeout(async () => {
      const { flow, view } = draft.get();
      const response = await request(flow, route, { trail: view?.trail, ...JSON.parse(json) });
      if (isNeeded && response && !response.refusal) setAnswer(response.value);
    }, pause);
    return () => {
      isNeeded = false;
      clearTimeout(timer);
    };
  }, [route, json, pause]);
  return answer;
}
