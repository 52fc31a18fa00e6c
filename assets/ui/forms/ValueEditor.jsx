import { useMemo, useState } from "react";
import { countUnseen, ExactValue } from "../Exact.jsx";
import { Prose } from "../Value.jsx";
import { useKeptDraft } from "./drafts.js";

/** The value under review, any answer, and the comment. The form gets a `value` only if it was edited. */
export function ValueEditor({ request, children }) {
  const { text: original, is_json: isJson } = request.value;
  const [edit, setEdit] = useKeptDraft(`value ${request.id}`);
  const [comment, setComment] = useKeptDraft(`comment ${request.id}`);
  const [view, setView] = useState(edit === null ? "Exact text" : "Edit");
  const text = edit ?? original;
  const unseen = useMemo(() => countUnseen(text), [text]);
  const repeatsMessage = !["approval", "tool"].includes(request.type) && [request.message, ""].includes(original);
  return (
    <>
      <div className="value-editor" data-type={request.type} hidden={repeatsMessage}>
        <div className="tabs">
          {["Exact text", "Formatted", ...(request.editable ? ["Edit"] : [])].map((name) => (
            <button key={name} type="button" aria-pressed={view === name} onClick={() => setView(name)}>
              {name}
            </button>
          ))}
          {edit !== null && (
            <button type="button" className="apart" onClick={() => setEdit(null)}>
              Discard my edit
            </button>
          )}
        </div>
        {view === "Edit" ? (
          <textarea
            aria-label="Value"
            className={isJson ? "code" : undefined}
            rows={text.split("\n", 1000).length + 1}
            value={text}
            onChange={({ target }) => setEdit(target.value === original ? null : target.value)}
          />
        ) : (
          <div className="rendered">
            <ExactValue text={text} isJson={isJson} Text={view === "Formatted" ? Prose : undefined} />
          </div>
        )}
        {view === "Formatted" && <small>Formatting hides some characters. What goes on is the exact text.</small>}
        {unseen > 0 && (
          <small className="warning">
            It holds {unseen.toLocaleString()} invisible {unseen === 1 ? "character" : "characters"}, marked in the
            exact text.
          </small>
        )}
        {edit !== null && <input type="hidden" name="value" value={edit} />}
      </div>
      {children}
      <div className="field">
        <label>
          <span>Comment</span>
          <textarea
            name="comment"
            placeholder="Optional. After a rejection, the flow can read it."
            value={comment ?? ""}
            onChange={({ target }) => setComment(target.value || null)}
          />
        </label>
        {edit !== null && <small>If you reject, your edit is added to the comment.</small>}
      </div>
    </>
  );
}
