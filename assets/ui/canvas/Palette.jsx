/** The searchable lists of what can be added to a flow. */
import { Search } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { KindIcon } from "../KindIcon.jsx";
import { useCanvas } from "./context.js";
import { isConnection, itemKey, itemLabel, searchItems } from "./paletteItems.js";

const TABS = ["Nodes", "Connections"];

/** The sidebar from which nodes are dragged onto the canvas. */
export function Palette({ kinds, onPick }) {
  return (
    <aside className="palette" aria-label="Palette">
      <KindList kinds={kinds} onPick={onPick} />
    </aside>
  );
}

/** The popup that asks which node to add where a new edge was dropped on empty space. */
export function KindPicker({ kinds, at, onPick, onClose }) {
  const panel = useRef(null);
  useEffect(() => {
    // The release that dropped the edge is also a click outside the popover, which would close it.
    const opening = setTimeout(() => {
      panel.current.showPopover();
      panel.current.querySelector("input").focus();
    });
    return () => clearTimeout(opening);
  }, []);
  return (
    <section
      ref={panel}
      popover="auto"
      className="popover picker"
      aria-label="Add a node here"
      style={{ left: `min(${at.x}px, 100vw - 280px)`, top: `min(${at.y}px, 100vh - 440px)` }}
      onToggle={({ newState }) => newState === "closed" && onClose()}
    >
      <KindList kinds={kinds} onPick={onPick} />
    </section>
  );
}

/** The items, grouped, with a search box. Saved connections have a tab of their own, and a search finds both. */
function KindList({ kinds, onPick }) {
  const [query, setQuery] = useState("");
  const [tab, setTab] = useState(TABS[0]);
  const list = useRef(null);
  const isSearch = Boolean(query.trim());
  const hasTabs = !isSearch && kinds.some(isConnection);
  const showsConnections = hasTabs && tab === "Connections";
  const found = isSearch ? searchItems(kinds, query) : kinds.filter((item) => isConnection(item) === showsConnections);
  // Kinds that a search finds are in order of rank, so they have no headings.
  const groups = Map.groupBy(found, (item) => (isSearch && !item.name && !isConnection(item) ? "" : item.group));

  const moveFocus = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [...list.current.parentElement.querySelectorAll("input, .kinds button")];
    stops[stops.indexOf(event.target) + step]?.focus();
  };
  return (
    <>
      <label className="search">
        <Search size={14} aria-hidden="true" />
        <input
          type="search"
          aria-label="Search nodes"
          placeholder="Search nodes"
          value={query}
          onChange={({ target }) => setQuery(target.value)}
          onKeyDown={(event) => (event.key === "Enter" && found.length ? onPick(found[0]) : moveFocus(event))}
        />
      </label>
      {hasTabs && (
        <div className="tabs">
          {TABS.map((name) => (
            <button key={name} type="button" aria-pressed={tab === name} onClick={() => setTab(name)}>
              {name}
            </button>
          ))}
        </div>
      )}
      <div key={String(showsConnections)} ref={list} className="kinds">
        {[...groups].map(([group, members]) => (
          <div key={group}>
            {group && <h2>{group}</h2>}
            {members.map((item) => (
              <Item key={itemKey(item)} item={item} onPick={onPick} onKeyDown={moveFocus} />
            ))}
          </div>
        ))}
        {!found.length && <p className="muted">No node matches “{query}”.</p>}
      </div>
    </>
  );
}

/** One item, with the line that says what it is for. It is added by a click or a drag. */
function Item({ item, onPick, onKeyDown }) {
  const { startDrag } = useCanvas();
  return (
    <button
      type="button"
      aria-label={`Add ${itemLabel(item)}`}
      title={`${itemLabel(item)}: ${item.about}`}
      onPointerDown={(event) => startDrag(event, item)}
      onClick={() => onPick(item)}
      onKeyDown={onKeyDown}
    >
      <KindIcon icon={item.icon} kind={item.kind} />
      <span>
        <span>{item.title}</span>
        <small>{item.line}</small>
      </span>
    </button>
  );
}
