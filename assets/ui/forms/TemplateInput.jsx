/** The input for templates, with autocompletion. */
import { useLayoutEffect, useRef, useState } from "react";
import { OPEN_TAG } from "./insertion.js";

const MAX_SUGGESTIONS = 8;
const TAG = /(\{\{.*?\}\}|\{%.*?%\})/;

/**
 * A text area that suggests variable `names` inside {{ … }}, or anywhere if `isBare`, and `filters` after a bar.
 *
 * One that `isLarge` highlights its tags, and shows the suggestions at the caret.
 */
export function TemplateInput({ names, filters = [], isBare = false, isLarge = false, onText, onBlur, ...props }) {
  const area = useRef(null);
  const [highlights, list] = [useRef(null), useRef(null)];
  const nextCaret = useRef(null);
  const [caret, setCaret] = useState(null);
  const [active, setActive] = useState(0);
  const { word, options, isFilter } = completions(props.value, caret, names, filters, isBare);

  useLayoutEffect(() => {
    if (nextCaret.current !== null) area.current.setSelectionRange(nextCaret.current, nextCaret.current);
    nextCaret.current = null;
    if (isLarge && list.current) placeAtCaret(list.current, highlights.current, caret);
  });

  const complete = (name) => {
    const start = props.value.slice(0, caret - word.length).replace(/\{\{$/, "{{ ");
    const after = props.value.slice(caret);
    const isClosed = isBare || /^[^{]*[}%]\}/.test(after) || OPEN_TAG.exec(start)?.[0].startsWith("{%");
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
    <div className={isLarge ? "autocomplete large" : "autocomplete"}>
      {isLarge && (
        <div ref={highlights} className={`highlights ${props.className}`} aria-hidden="true">
          {[...`${props.value}\n`.split(TAG).entries()].map(([position, piece]) =>
            position % 2 ? <mark key={position}>{piece}</mark> : piece,
          )}
        </div>
      )}
      <textarea {...props} ref={area} onChange={onChange} onKeyDown={onKeyDown} onBlur={leave} onClick={leave} />
      {options.length > 0 && (
        <div ref={list} role="listbox" aria-label={isFilter ? "Filters" : "Variables"}>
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

/** Moves the suggestions to the caret's line, which it finds in the copy of the text. */
function placeAtCaret(list, copy, caret) {
  const texts = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT);
  let offset = caret;
  while (texts.nextNode() && offset > texts.currentNode.textContent.length)
    offset -= texts.currentNode.textContent.length;
  const range = new Range();
  range.setStart(texts.currentNode, Math.min(offset, texts.currentNode.textContent.length));
  const [at, whole] = [range.getBoundingClientRect(), copy.getBoundingClientRect()];
  const fitsBelow = at.bottom + list.offsetHeight + 8 < copy.parentElement.getBoundingClientRect().bottom;
  const above = at.top - whole.top - list.offsetHeight - 8;
  list.style.top = `${fitsBelow || above < 0 ? at.bottom - whole.top : above}px`;
  list.style.left = `${Math.max(0, Math.min(at.left - whole.left, whole.width - list.offsetWidth))}px`;
}

/** The word before the caret, and the names or filters that could complete it. */
function completions(text, caret, names, filters, isBare) {
  const open = caret === null ? null : OPEN_TAG.exec((isBare ? "{% " : "") + text.slice(0, caret));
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
