/** Keyboard shortcuts and the command palette. */
import { Search } from "lucide-react";
import { useEffect, useId, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { useNavigate } from "react-router";
import { apiUrl } from "../api.js";
import { useStableCallback } from "../hooks.js";
import { KindIcon } from "../KindIcon.jsx";
import { Modal } from "../Modal.jsx";
import { Keys } from "./Keys.jsx";
import { allCommands, isInForm, isTextEntry, shortcutOf } from "./registry.js";
import { ShortcutHelp } from "./ShortcutHelp.jsx";

const MAX_RESULTS = 60;
const PROMPTS = { node: "Find a node", add: "Add a node", connect: "Connect to" };

/** Listens for shortcuts, and shows the command palette or the list of shortcuts. */
export function Commands({ mayEdit }) {
  const [shown, setShown] = useState(null); // "help", or a group of the palette
  const close = () => setShown(null);
  const show = useStableCallback((what) => flushSync(() => setShown(what))); // at once, or the next keys would be shortcuts

  const onKeyDown = useStableCallback((event) => {
    const keys = shortcutOf(event);
    const worksInText = ["mod+k", "mod+enter"].includes(keys) && !event.target.closest?.("dialog");
    if (event.defaultPrevented || event.isComposing || (isTextEntry(event) && !worksInText)) return;
    if (isInForm(event) && !keys.startsWith("mod+")) return;
    const own = { "mod+k": () => show(""), "?": () => show("help") }[keys];
    const run = own ?? allCommands().find((command) => command.keys?.split(" ").includes(keys))?.run;
    if (!run) return;
    event.preventDefault();
    run();
  });
  const onClick = useStableCallback(({ target }) => {
    const opens = target.closest?.("[data-opens]")?.dataset.opens;
    if (opens) setShown(opens === "help" ? opens : "");
  });
  useEffect(() => {
    const listening = new AbortController();
    document.addEventListener("keydown", onKeyDown, { signal: listening.signal });
    document.addEventListener("click", onClick, { signal: listening.signal });
    addEventListener("mousedown", ignoreSecondPress, { signal: listening.signal, capture: true });
    addEventListener("click", ignoreSecondClick, { signal: listening.signal, capture: true });
    document.addEventListener("palette", (/** @type {CustomEvent} */ { detail }) => show(detail), {
      signal: listening.signal,
    });
    return () => listening.abort();
  }, [onKeyDown, onClick, show]);

  if (shown === null) return null;
  return shown === "help" ? (
    <Modal open heading="Keyboard shortcuts" className="wide" onClose={close}>
      <ShortcutHelp />
    </Modal>
  ) : (
    <Modal open heading={PROMPTS[shown] ?? "Search and commands"} className="command-palette" onClose={close}>
      <CommandPalette key={shown} group={shown} findsFlows={mayEdit && !shown} onDone={() => show(null)} />
    </Modal>
  );
}

const REPEATS = "[data-repeats], .react-flow__controls-button:not(.line-icon)";
const actsOnce = (target) => target.closest?.("button, a[href]")?.matches(REPEATS) === false;
let beganOnButton = false;

/** Keeps the focus where the first click of a double click put it, such as in the dialog that a button opened. */
function ignoreSecondPress(event) {
  if (event.detail === 1) beganOnButton = actsOnce(event.target);
  else if (event.detail > 1 && beganOnButton) event.preventDefault();
}

/** Drops the second click of a double click, which could land on something that has moved under it. */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !(beganOnButton || actsOnce(event.target))) return;
  event.preventDefault();
  event.stopPropagation();
}

/** A search box over the commands, nodes and flows. */
function CommandPalette({ group, findsFlows, onDone }) {
  const id = useId();
  const list = useRef(null);
  const [query, setQuery] = useState("");
  const [active, setActive] = useState(0);
  const flows = useFlows(findsFlows);
  const commands = useMemo(() => allCommands().filter((command) => !group || command.group === group), [group]);
  const found = searchCommands([...commands, ...flows], query, Boolean(group)).slice(0, MAX_RESULTS);

  const choose = (command) => {
    onDone();
    command.run();
  };
  const onKeyDown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
    if (event.nativeEvent.isComposing || !found.length || !(step !== undefined || event.key === "Enter")) return;
    event.preventDefault();
    if (event.key === "Enter") return choose(found[active]);
    const next = (active + step) % found.length;
    setActive(next);
    list.current.children[next].scrollIntoView({ block: "nearest" });
  };
  const onChange = ({ target }) => {
    setQuery(target.value);
    setActive(0);
  };

  return (
    <>
      <label className="search">
        <Search size={14} aria-hidden="true" />
        <input
          role="combobox"
          aria-label={PROMPTS[group] ?? "Search"}
          aria-expanded={found.length > 0}
          aria-controls={id}
          aria-activedescendant={found.length ? `${id}-${active}` : undefined}
          placeholder={PROMPTS[group] ?? "Find a node, a command or a flow"}
          data-autofocus
          {...{ onChange, onKeyDown }}
        />
      </label>
      <div ref={list} id={id} role="listbox" aria-label="Results" hidden={!found.length}>
        {[...found.entries()].map(([position, command]) => (
          <button
            key={position}
            id={`${id}-${position}`}
            type="button"
            role="option"
            tabIndex={-1}
            aria-selected={position === active}
            onPointerMove={() => setActive(position)}
            onClick={() => choose(command)}
          >
            {command.icon && <KindIcon icon={command.icon} kind={command.kind} />}
            <span>{command.title}</span>
            <small>{excerpt(command.words, query)}</small>
            {command.keys && <Keys keys={command.keys.split(" ")[0]} />}
          </button>
        ))}
      </div>
      {!found.length && <p className="muted">{query ? `Nothing matches “${query}”.` : "Select a node first."}</p>}
    </>
  );
}

/** A command that opens each saved flow. */
function useFlows(isNeeded) {
  const navigate = useNavigate();
  const [flows, setFlows] = useState([]);
  useEffect(() => {
    if (!isNeeded) return;
    const listed = (response) => (response.ok ? response.json() : []);
    fetch(apiUrl("/api/flows"))
      .then(listed)
      .then(setFlows, () => setFlows([]));
  }, [isNeeded]);
  return flows.map(({ id, name }) => ({ title: `Open ${name}`, group: "flow", run: () => navigate(`/flows/${id}`) }));
}

/** The commands that match a query, best first. A match in the title ranks above one in the other words. */
function searchCommands(commands, query, isNarrowed) {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return isNarrowed ? commands : commands.filter(({ group }) => !group || group === "flow");
  const has = (text) => wanted.split(/\s+/).every((word) => text.toLowerCase().includes(word));
  const rank = ({ title, words = "" }) =>
    [
      title.toLowerCase() === wanted,
      title.toLowerCase().endsWith(` ${wanted}`),
      has(title),
      has(`${title} ${words}`),
    ].indexOf(true);
  const isOffered = ({ group }) => isNarrowed || group !== "connect" || /^(dis)?con/.test(wanted); // they are many
  const ranked = commands
    .filter(isOffered)
    .map((command) => [rank(command), command])
    .filter(([place]) => place >= 0);
  return ranked.sort(([one], [other]) => one - other).map(([, command]) => command);
}

function excerpt(words = "", query) {
  const start = Math.max(words.toLowerCase().indexOf(query.trim().toLowerCase()) - 20, 0);
  return (start ? "…" : "") + words.slice(start, start + 100);
}
