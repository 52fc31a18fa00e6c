import { Search } from "lucide-react";
import { useEffect, useId, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { useNavigate } from "react-router";
import { apiUrl } from "../api.js";
import { useStable } from "../hooks.js";
import { KindIcon } from "../KindIcon.jsx";
import { Modal } from "../Modal.jsx";
import { Help } from "./Help.jsx";
import { Keys } from "./Keys.jsx";
import { allCommands, isBusyWithText, isInForm, keysOf } from "./registry.js";

const LISTED = 60;
const PROMPTS = { node: "Find a node", add: "Add a node", connect: "Connect to" };

/** The keyboard's shortcuts, their help sheet, and the palette that finds any command or node. */
export function Commands({ mayEdit }) {
  const [shown, setShown] = useState(null); // "help", or a group of the palette
  const close = () => setShown(null);
  const show = useStable((what) => flushSync(() => setShown(what))); // at once, or the next keys would be shortcuts

  const onKeyDown = useStable((event) => {
    const keys = keysOf(event);
    const worksInText = ["mod+k", "mod+enter"].includes(keys) && !event.target.closest?.("dialog");
    if (event.defaultPrevented || event.isComposing || (isBusyWithText(event) && !worksInText)) return;
    if (isInForm(event) && !keys.startsWith("mod+")) return;
    const own = { "mod+k": () => show(""), "?": () => show("help") }[keys];
    const run = own ?? allCommands().find((command) => command.keys?.split(" ").includes(keys))?.run;
    if (!run) return;
    event.preventDefault();
    run();
  });
  const onClick = useStable(({ target }) => {
    const opens = target.closest?.("[data-opens]")?.dataset.opens;
    if (opens) setShown(opens === "help" ? opens : "");
  });
  useEffect(() => {
    const listening = new AbortController();
    document.addEventListener("keydown", onKeyDown, { signal: listening.signal });
    document.addEventListener("click", onClick, { signal: listening.signal });
    addEventListener("click", ignoreSecondClick, { signal: listening.signal, capture: true });
    document.addEventListener("palette", ({ detail }) => show(detail), { signal: listening.signal });
    return () => listening.abort();
  }, [onKeyDown, onClick, show]);

  if (shown === null) return null;
  return shown === "help" ? (
    <Modal open heading="Keyboard shortcuts" className="wide" onClose={close}>
      <Help />
    </Modal>
  ) : (
    <Modal open heading={PROMPTS[shown] ?? "Search and commands"} className="finder" onClose={close}>
      <Finder key={shown} group={shown} findsFlows={mayEdit && !shown} onDone={() => show(null)} />
    </Modal>
  );
}

/** A double click is one action. Its second half may even land on another button, which has moved under the pointer. */
function ignoreSecondClick(event) {
  const control = event.detail > 1 && event.target.closest?.("button, a[href]");
  if (!control || control.matches("[data-repeats], .react-flow__controls-button:not(.drawn)")) return;
  event.preventDefault();
  event.stopPropagation();
}

function Finder({ group, findsFlows, onDone }) {
  const id = useId();
  const list = useRef(null);
  const [query, setQuery] = useState("");
  const [active, setActive] = useState(0);
  const flows = useFlows(findsFlows);
  const commands = useMemo(() => allCommands().filter((command) => !group || command.group === group), [group]);
  const found = matching([...commands, ...flows], query, Boolean(group)).slice(0, LISTED);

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

function useFlows(isWanted) {
  const navigate = useNavigate();
  const [flows, setFlows] = useState([]);
  useEffect(() => {
    if (!isWanted) return;
    const listed = (response) => (response.ok ? response.json() : []);
    fetch(apiUrl("/api/flows"))
      .then(listed)
      .then(setFlows, () => setFlows([]));
  }, [isWanted]);
  return flows.map(({ id, name }) => ({ title: `Open ${name}`, group: "flow", run: () => navigate(`/flows/${id}`) }));
}

/** A match in the title comes before one in the other words, and a title that is or ends with the query first. */
function matching(commands, query, isNarrowed) {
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
