/** The input for templates, with autocompletion. */
import { useLayoutEffect, useRef, useState } from "react";

const MAX_SUGGESTIONS = 8;
const OPEN_EXPRESSION = /\{[{%](?:(?![}%]\}).)*$/s;

/** A text area that suggests variable `names` inside {{ … }}, or anywhere if `isBare`, and `filters` after a bar. */
export function TemplateInput({ names, filters = [], isBare = false, onText, onBlur, ...props }) {
  const area = useRef(null);
  const nextCaret = useRef(null);
  const [caret, setCaret] = useState(null);
  const [active, setActive] = useState(0);
  const { word, options, isFilter } = completions(props.value, caret, names, filters, isBare);

  useLayoutEffect(() => {
    if (nextCaret.current !== null) area.current.setSelectionRange(nextCaret.current, nextCaret.current);
    nextCaret.current = null;
  });

  const complete = (name) => {
    const start = props.value.slice(0, caret - word.length).replace(/\{\{$/, "{{ ");
    const after = props.value.slice(caret);
    const isClosed = isBare || /^[^{]*[}%]\}/.test(after) || OPEN_EXPRESSION.exec(start)?.[0].startsWith("{%");
    const before = start + name + (isClosed ? "" : " }}");
    nextCaret.current = before.length;
    setCaret(null);
    onText(before + after);
  };
  const onKeyDown = (event) => {
    const act = {
      ArrowDown: () => setActive((active + 1) % options.length),
      ArrowUp: () => setActive((active + options.length - 1) % options.length),
      Enter: () => complete(options[active]),
      Tab: () => complete(options[active]),
      Escape: () => setCaret(null),
    }[event.key];
    if (act && options.length && !event.nativeEvent.isComposing) {
      event.preventDefault();
      act();
    }
  };
  const onChange = ({ target }) => {
    setCaret(target.selectionStart);
    setActive(0);
    onText(target.value);
  };
  const leave = () => {
    setCaret(null);
    onBlur();
  };
  return (
    <div className="autocomplete">
      <textarea {...props} ref={area} onChange={onChange} onKeyDown={onKeyDown} onBlur={leave} onClick={leave} />
      {options.length > 0 && (
        <div role="listbox" aria-label={isFilter ? "Filters" : "Variables"}>
          {options.map((name, index) => (
            <button
              key={name}
              type="button"
              role="option"
              tabIndex={-1}
              aria-selected={index === active}
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => complete(name)}
            >
              {name}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}

/** The word before the caret, and the names or filters that could complete it. */
function completions(text, caret, names, filters, isBare) {
  const open = caret === null ? null : OPEN_EXPRESSION.exec((isBare ? "{% " : "") + text.slice(0, caret));
  const word = open && /[\p{L}\p{N}_.]*$/u.exec(open[0])[0];
  if (open && /\|\s*\w*$/.test(open[0])) {
    // A filter that is complete gets no offers, so that Enter does not turn `date` into `date_add`.
    const fitting = filters.includes(word) ? [] : filters.filter((name) => `_${name}`.includes(`_${word}`));
    const ranked = fitting.toSorted((one, other) => Number(other.startsWith(word)) - Number(one.startsWith(word)));
    return { word, options: ranked.slice(0, MAX_SUGGESTIONS), isFilter: true };
  }
  if (!open || (!word && open[0].trim() !== "{{")) return { word: "", options: [] };
  const dotted = (name) => name.replaceAll('["', "."); // so that "row.or" finds row["order id"]
  const fits = (name) => name !== word && (dotted(name).startsWith(word) || dotted(name).includes(`.${word}`));
  return { word, options: names.filter(fits).slice(0, MAX_SUGGESTIONS) };
}
