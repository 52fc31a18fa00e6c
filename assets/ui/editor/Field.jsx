/** The inspector's form fields. */
/** @import { Input } from "#server" */
import { Maximize2 } from "lucide-react";
import { useEffect, useId, useRef, useState } from "react";
import { PythonNames } from "../forms/CodeInput.jsx";
import { Control } from "./Control.jsx";
import { LargeEditor } from "./LargeEditor.jsx";
import { SaveError } from "./SaveError.jsx";
import { useTextEdit } from "./textEdits.js";

const NODE_MARKS = ["node", "agent", "node or function"];
const EXPANDABLE = ["template", "expression", "code", "lines"];
const WEB_KINDS = ["http", "api"];
const RESPONSE_VARIABLES = ["response.body", "response.status", "response.headers", "response.links.next"];
const FIELD_VARIABLES = {
  output: ["output"],
  fallback: ["error"],
  evaluation_template: ["query", "answer"],
  sample: ["results", "revision"],
  until: ["output", "round"],
};

/**
 * One field: its label, control, help and preview. `isNew` says that its node or row is not saved yet.
 * @param {{ input: Input } & Record<string, any>} props
 */
export function Field({ input, isNew, isMain = false, subject, hints, offers, models, run }) {
  const id = useId();
  const { path, label, help } = input;
  // A template that was switched to JSON stays so while its text is on the way to being an object.
  const [chosen, setChosen] = useState(null);
  const [caret, setCaret] = useState(null); // where the large editor starts, while it is open
  const hasUnknownChoices = input.offers?.some((mark) => !offers[mark]); // as with an MCP server's tools
  const control = chosen ?? (hasUnknownChoices ? "text" : input.control);
  const plain = input.is_template ? "template" : input.control;
  const stored = isNew ? null : input.text;
  const draft = useTextEdit(
    [subject.key, ...path].join(" "),
    stored,
    `${subject.id || "The flow"}: ${label}`,
    (text, more) => ({
      action: "field",
      content: { node: subject.key, path, control, text, ...more },
    }),
  );
  const wasNew = useRef(isNew);
  useEffect(() => {
    // The server fills in a new row's name. Typing must replace that, and not be added to it.
    if (wasNew.current && !isNew && !draft.isTouched && document.activeElement.id === id)
      /** @type {HTMLInputElement} */ (document.activeElement).select?.();
    wasNew.current = isNew;
  });
  const { refusal } = draft;
  const seesResponse = WEB_KINDS.includes(subject.kind) && ["output", "next", "items"].includes(String(path[0]));
  const isWaitsEnd = path[0] === "until" && control !== "expression"; // a loop's has variables of its own
  const ownNames = [...((!isWaitsEnd && FIELD_VARIABLES[path[0]]) || []), ...(seesResponse ? RESPONSE_VARIABLES : [])];
  const names = [...new Set([...ownNames, ...(hints.names ?? [])])];
  const filters = hints.filters ?? [];
  const preview = path.length === 1 && hints.previews?.[path[0]];
  const missing = (path.length === 1 && hints.missing_rows?.[path[0]]) || [];
  const isQuery = subject.kind === "sql" && path[0] === "query";
  const offered = (input.offers ?? []).flatMap((mark) =>
    (offers[mark] ?? []).filter((name) => name !== subject.id || !NODE_MARKS.includes(mark)),
  );
  const choices = [...(input.choices ?? []), ...offered];
  const props = {
    id,
    value: draft.text,
    placeholder: input.placeholder || (path.length > 1 && (path.length > 2 || control === "name") ? label : ""),
    "aria-invalid": Boolean(refusal),
    "aria-describedby": `${id}-help`,
    onBlur: draft.finish,
  };
  const switchTo = (next) => {
    setChosen(next);
    if (draft.text && input.is_template) draft.choose(draft.text, { control: next });
  };
  const element = <Control {...{ control, input, names, filters, models, choices, missing, isQuery, draft, props }} />;
  const isExpandable = EXPANDABLE.includes(control) || (control === "json" && input.is_template);
  const expand = () => {
    const { selectionStart: start, selectionEnd: end } = /** @type {HTMLTextAreaElement} */ (
      document.getElementById(id)
    );
    setCaret(end ? [start, end] : [draft.text.length, draft.text.length]);
  };
  return (
    <div className={isMain ? "field main" : "field"} data-control={control} title={path.length > 1 ? help : undefined}>
      <div className="field-head">
        <label htmlFor={id}>{label}</label>
        {input.takes_json && (
          <button
            type="button"
            aria-pressed={control === "json"}
            title={
              input.is_template
                ? "Write an object, a list or a number, with templates in its strings"
                : `Write ${input.control === "gate" ? "all of the rules" : "the JSON Schema itself"}`
            }
            onClick={() => switchTo(control === "json" ? plain : "json")}
          >
            JSON
          </button>
        )}
      </div>
      {isExpandable ? (
        <div className="expandable">
          {element}
          <button
            type="button"
            className="button square expand"
            aria-label={`Expand ${label}`}
            title="Open the large editor"
            onClick={expand}
          >
            <Maximize2 size={13} aria-hidden="true" />
          </button>
        </div>
      ) : (
        element
      )}
      {control === "code" && <PythonNames names={names} target={id} />}
      {caret && isExpandable && (
        <LargeEditor
          {...{ input, stored, subject, run, names, ownNames, filters, caret }}
          control={isQuery ? "sql" : control}
          edit={draft}
          onClose={() => setCaret(null)}
        />
      )}
      {refusal && !caret ? (
        <SaveError id={`${id}-help`} typed={draft} stored={stored} />
      ) : (
        <small id={`${id}-help`} className="help">
          {help}
        </small>
      )}
      {preview && (
        <output className="preview">
          <small>With the last run’s values</small>
          {preview}
        </output>
      )}
    </div>
  );
}
