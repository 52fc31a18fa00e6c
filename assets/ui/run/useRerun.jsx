/** Running a step again, as a fork or alone. */
/** @import { Step } from "./types" */
import { FlaskConical, Pencil, Redo2 } from "lucide-react";
import { useRef, useState } from "react";
import { hasFiles } from "../files/references.js";
import { ValueForm } from "../forms/SchemaForm.jsx";
import { Value } from "../Value.jsx";

/**
 * A step's editable `input`, and the `buttons` that run it again.
 * @param {Step} step
 * @param {{ canFork: boolean, onRerun?: Function }} options
 */
export function useRerun(step, { canFork, onRerun }) {
  const [edit, setEdit] = useState(null);
  const form = useRef(null);
  const isText = typeof step.input === "string";
  const original = isText ? step.input : JSON.stringify(step.input ?? null, null, 2);
  const go = (action) => () => {
    if (form.current?.reportValidity() === false) return;
    const edited = edit === null || edit === original ? {} : { input: edit, kind: isText ? "text" : "json" };
    onRerun({ action, path: step.path, ...edited });
  };
  const button = (label, Icon, onClick, title, pressed) => (
    <button type="button" className="button small" aria-pressed={pressed} {...{ onClick, title }}>
      <Icon size={14} aria-hidden="true" />
      {label}
    </button>
  );
  const takesOneInput = step.kind !== "join";
  return {
    input:
      edit === null ? (
        <Value value={step.input} />
      ) : !isText && hasFiles(step.input) ? (
        <form ref={form} onSubmit={(event) => event.preventDefault()}>
          <ValueForm label="Edited input" json={edit} onJson={setEdit} />
        </form>
      ) : (
        <textarea
          aria-label="Edited input"
          className={isText ? undefined : "code"}
          value={edit}
          onChange={({ target }) => setEdit(target.value)}
        />
      ),
    buttons: onRerun && (
      <div className="rerun-actions">
        {takesOneInput &&
          button("Edit input", Pencil, () => setEdit(edit === null ? original : null), undefined, edit !== null)}
        {takesOneInput &&
          button("Try alone", FlaskConical, go("alone"), "Run this node and nothing else, on this input")}
        {canFork && button("Run again from here", Redo2, go("fork"), "Earlier steps are reused, and cost nothing")}
      </div>
    ),
  };
}
