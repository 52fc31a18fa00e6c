/** The input for Python. */
import { useRef } from "react";
import { toPython } from "./insertion.js";

const INDENT = "    ";
const MAX_NAMES = 24;

/**
 * A text area that indents.
 * Tab indents only at the start of a line after the first, so anywhere else it still moves on to the next field.
 */
export function CodeInput({ onText, ...props }) {
  const area = useRef(null);
  const insert = (text) => {
    area.current.focus();
    document.execCommand(text ? "insertText" : "delete", false, text); // the only way that the browser can undo
  };
  const onKeyDown = (event) => {
    const { value, selectionStart: start, selectionEnd: end } = area.current;
    if (event.shiftKey || event.ctrlKey || event.metaKey || event.altKey || event.nativeEvent.isComposing) return;
    const line = value.slice(0, start).split("\n").at(-1);
    const [indent] = /^ */.exec(line);
    const isIndenting = start === end && start > line.length && line === indent;
    if (event.key === "Enter") {
      insert(`\n${indent}${/^[^#]*[:([{]\s*$/.test(line) ? INDENT : ""}`);
    } else if (event.key === "Tab" && isIndenting) {
      insert(INDENT);
    } else if (event.key === "Backspace" && isIndenting && indent) {
      area.current.setSelectionRange(start - (indent.length % INDENT.length || INDENT.length), end);
      insert("");
    } else return;
    event.preventDefault();
  };
  return (
    <textarea
      {...props}
      ref={area}
      className="code source"
      spellCheck={false}
      autoCapitalize="off"
      autoCorrect="off"
      onKeyDown={onKeyDown}
      onChange={({ target }) => onText(target.value)}
    />
  );
}

/** A button for each of the variable `names`, which inserts it into the text area with the id `target`. */
export function PythonNames({ names, target }) {
  const insert = (name) => {
    document.getElementById(target).focus();
    document.execCommand("insertText", false, name);
  };
  return (
    <div className="chips">
      {names
        .slice(0, MAX_NAMES)
        .map(toPython)
        .map((name) => (
          <button key={name} type="button" className="tag code" title="Insert" onClick={() => insert(name)}>
            {name}
          </button>
        ))}
    </div>
  );
}
