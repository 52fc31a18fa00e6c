/** The canvas's count of the designer's breakpoints and pins, which opens their list. */
import { Panel } from "@xyflow/react";
import { Bug, Pin, X } from "lucide-react";
import { useState } from "react";
import { flattenCards, selection } from "../canvas/selection.js";
import { useCommands } from "../commands/registry.js";
import { draft } from "../editor/draft.js";
import { Modal } from "../Modal.jsx";
import { joinParts } from "../run/format.js";
import { changeMarks, marks, removeMark, toggleBreakpoint } from "./marks.js";

const clearAll = () => changeMarks({ action: "clear" });
const count = (list, type) => {
  const { length } = list.filter((mark) => mark.type === type);
  return length > 0 && `${length} ${type}${length === 1 ? "" : "s"}`;
};

/** Shows nothing while there are no marks. It also registers their commands. */
export function MarkList() {
  const list = marks.use((state) => state.list);
  const [isOpen, setIsOpen] = useState(false);
  useCommands(() => {
    const selected = new Set(selection.get().keys);
    const cards = flattenCards(draft.get().view?.graph.nodes ?? []);
    const nodes = cards.filter(({ key, isTerminal }) => selected.has(key) && !isTerminal).map(({ key }) => key);
    const toggle = { title: "Toggle a breakpoint", keys: "b", run: () => nodes.forEach(toggleBreakpoint) };
    const clear = { title: "Clear all breakpoints and pins", run: clearAll };
    return [...(nodes.length ? [toggle] : []), ...(list.length ? [clear] : [])];
  });
  if (!list.length) {
    if (isOpen) setIsOpen(false);
    return null;
  }
  return (
    <Panel position="top-right" className="nokey marks-panel">
      <button
        type="button"
        className="button small"
        data-command="Show the breakpoints and pins"
        onClick={() => setIsOpen(true)}
      >
        <Bug size={14} aria-hidden="true" />
        {joinParts([count(list, "breakpoint"), count(list, "pin")])}
      </button>
      <Modal open={isOpen} heading="Breakpoints and pins" onClose={() => setIsOpen(false)}>
        <p className="muted">They are yours alone, and apply only to the runs that you start in this editor.</p>
        <ul className="mark-list">
          {list.map(({ key, type, address, problem }) => (
            <li key={`${type} ${key}`}>
              <span className="mark" data-type={type}>
                {type === "pin" && <Pin size={11} aria-hidden="true" />}
              </span>
              <div>
                <strong>{address.join(" / ")}</strong>
                <small className={problem ? "error" : undefined}>
                  {problem ?? (type === "pin" ? "Gives its pinned output" : "Stops before it runs")}
                </small>
              </div>
              <button
                type="button"
                className="button quiet square"
                aria-label={`Remove the ${type} of ${address.at(-1)}`}
                onClick={() => removeMark(type, key)}
              >
                <X size={14} aria-hidden="true" />
              </button>
            </li>
          ))}
        </ul>
        <div className="chips">
          <button type="button" className="button" onClick={clearAll}>
            Clear all
          </button>
        </div>
      </Modal>
    </Panel>
  );
}
