import { useState } from "react";
import { Prose, parseExactly, Value } from "../Value.jsx";

/** The value under review, and the comment. The form gets a `value` only if it was edited. */
export function ValueEditor({ request }) {
  const { text: original, is_json: isJson } = request.value;
  const [edit, setEdit] = useDraft(`value ${request.id}`);
  const [comment, setComment] = useDraft(`comment ${request.id}`);
  const [showsSource, setShowsSource] = useState(edit !== null);
  const text = edit ?? original;
  return (
    <>
      <div className="value-editor">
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

/** Text that outlives a reload, a restart and "Decide later". */
function useDraft(key) {
  const [draft, setDraft] = useState(() => sessionStorage.getItem(key));
  const keep = (text) => {
    setDraft(text);
    try {
      if (text === null) sessionStorage.removeItem(key);
      else sessionStorage.setItem(key, text);
    } catch {
      // Too large to keep. It is still on screen.
    }
  };
  return [draft, keep];
}
