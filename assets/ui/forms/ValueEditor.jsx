import { useState } from "react";
import { Prose, parseExactly, Value } from "../Value.jsx";
import { useKeptDraft } from "./drafts.js";

/** The value under review, any answer, and the comment. The form gets a `value` only if it was edited. */
export function ValueEditor({ request, children }) {
  const { text: original, is_json: isJson } = request.value;
  const [edit, setEdit] = useKeptDraft(`value ${request.id}`);
  const [comment, setComment] = useKeptDraft(`comment ${request.id}`);
  const [showsSource, setShowsSource] = useState(edit !== null);
  const text = edit ?? original;
  const repeatsMessage = !["approval", "tool"].includes(request.type) && [request.message, ""].includes(original);
  return (
    <>
      <div className="value-editor" data-type={request.type} hidden={repeatsMessage}>
        <div className="tabs">
          <button type="button" aria-pressed={!showsSource} onClick={() => setShowsSource(false)}>
            Preview
          </button>
          <button type="button" aria-pressed={showsSource} onClick={() => setShowsSource(true)}>
            {request.editable ? "Edit" : "Exact text"}
          </button>
          {edit !== null && (
            <button type="button" className="apart" onClick={() => setEdit(null)}>
              Discard my edit
            </button>
          )}
        </div>
        {showsSource ? (
          <textarea
            aria-label="Value"
            className={isJson ? "code" : undefined}
            value={text}
            readOnly={!request.editable}
            onChange={({ target }) => setEdit(target.value === original ? null : target.value)}
          />
        ) : (
          <div className="rendered">{isJson ? <Structured json={text} /> : <Prose text={text} />}</div>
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
      </div>
    </>
  );
}

function Structured({ json }) {
  const value = parsedOrText(json);
  const entries = value && Object.getPrototypeOf(value) === Object.prototype ? Object.entries(value) : [];
  if (!entries.length) return <Value value={value} />;
  return (
    <dl className="entries">
      {entries.map(([key, item]) => (
        <div key={key}>
          <dt>{key}</dt>
          <dd>{typeof item === "string" ? <Prose text={item} /> : <Value value={item} />}</dd>
        </div>
      ))}
    </dl>
  );
}

function parsedOrText(json) {
  try {
    return parseExactly(json);
  } catch {
    return json;
  }
}
