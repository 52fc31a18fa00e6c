/** The schema builder's way to start from pasted JSON. */
import { ClipboardPaste } from "lucide-react";
import { useEffect, useId, useRef, useState } from "react";
import { schemaFromExample } from "./schemaInference.js";

/** A button that opens a box for an example. `onSchema` gets the schema that is inferred from it. */
export function SchemaExample({ schema, takesFiles, onSchema }) {
  const id = useId();
  const [button, area] = [useRef(null), useRef(null)];
  const [isOpen, setIsOpen] = useState(false);
  const [text, setText] = useState("");
  const [error, setError] = useState("");
  useEffect(() => {
    if (isOpen) area.current.focus();
  }, [isOpen, area]);
  const close = () => {
    setIsOpen(false);
    button.current.focus();
  };
  const apply = () => {
    try {
      onSchema(schemaFromExample(text, schema, takesFiles));
      setText("");
      close();
    } catch (fault) {
      setError(fault.message);
    }
  };
  const onKeyDown = (event) => {
    const act = { Escape: close, Enter: (event.ctrlKey || event.metaKey) && apply }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  };
  return (
    <div className="schema-example">
      <button
        ref={button}
        type="button"
        className="button quiet small"
        aria-expanded={isOpen}
        onClick={() => setIsOpen(!isOpen)}
      >
        <ClipboardPaste size={14} aria-hidden="true" />
        From an example
      </button>
      {isOpen && (
        <>
          <textarea
            ref={area}
            className="code tall"
            aria-label="Example"
            aria-invalid={Boolean(error)}
            aria-describedby={id}
            placeholder={'{"name": "Ada", "seats": 2}'}
            spellCheck={false}
            value={text}
            onChange={({ target }) => {
              setText(target.value);
              setError("");
            }}
            onKeyDown={onKeyDown}
          />
          <small id={id} key={error} className={error && "error"} role={error ? "alert" : undefined}>
            {error || "Paste JSON. Its fields are added to those above."}
          </small>
          <button type="button" className="button small" onClick={apply}>
            Use the example
          </button>
        </>
      )}
    </div>
  );
}
