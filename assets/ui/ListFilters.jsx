/** The search box and filters above a list. */
import { Search, X } from "lucide-react";
import { useEffect, useLayoutEffect, useRef } from "react";
import { useLocation, useNavigationType } from "react-router";
import { replaceParams, useParam } from "./url.js";

const TYPING_MS = 250;
const FIRST_PAGE = { page: "", after: "", before: "" };

/** A time in the reader's zone. An age or a date is left as it is. */
function formatMoment(text) {
  if (!(/^\d{4}-.*T/.test(text) && Date.parse(text))) return text;
  const moment = new Date(text);
  const year = moment.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return moment.toLocaleString("en-GB", { day: "numeric", month: "short", year, hour: "2-digit", minute: "2-digit" });
}

/** The filters that only a link sets, such as one on the overview, and how each is worded. */
const LINKED_FILTERS = {
  until: (value) => `Before ${formatMoment(value)}`,
  needs_attention: () => "Needs attention",
  node: (value) => `Failed at ${value}`,
  cause: (value) => (value === "rejected" ? "Rejected" : "Same cause"),
  deciders: (value) => `Waiting for ${value}`,
};

/** How a select words a value that is none of its options. */
const UNLISTED = {
  flow: (value) => (value.startsWith("unsaved:") ? value.slice("unsaved:".length) : "A deleted flow"),
  since: (value) => `Since ${formatMoment(value)}`,
};

/**
 * A list's search and filters, which are stored only in the URL. `onChange` reloads the list.
 *
 * Each of `choices` has a `name`, a `label`, `options`, and a label for `everything`. `children` follow those.
 */
export function ListFilters({ what, choices, onChange, children = null }) {
  const text = useParam("text");
  const form = useRef(null);
  const timer = useRef(0);
  useEffect(() => () => clearTimeout(timer.current), []);
  useScrollRestoration(form, what);
  const change = ({ target }) => {
    replaceParams({ [target.name]: target.value, ...FIRST_PAGE });
    clearTimeout(timer.current);
    timer.current = setTimeout(onChange, target.type === "search" ? TYPING_MS : 0);
  };
  const label = `Search ${what}`;
  return (
    <form ref={form} className="filters" onSubmit={(event) => event.preventDefault()}>
      <label className="search">
        <Search size={16} aria-hidden="true" />
        <input type="search" name="text" placeholder={label} aria-label={label} value={text} onChange={change} />
      </label>
      {choices.map((choice) => (
        <Choice key={choice.name} {...choice} onChange={change} />
      ))}
      {children}
      <div className="linked-filters">
        {Object.keys(LINKED_FILTERS).map((name) => (
          <LinkedFilter key={name} name={name} onRemove={() => change({ target: { name, value: "" } })} />
        ))}
      </div>
    </form>
  );
}

/** One filter, as a select that is bound to a query parameter. */
function Choice({ name, label, everything, options, onChange }) {
  const value = useParam(name);
  const listed = new Map([["", everything], ...options]);
  if (!listed.has(value)) listed.set(value, UNLISTED[name]?.(value) ?? value);
  return (
    <select name={name} aria-label={label} value={value} onChange={onChange}>
      {[...listed].map(([id, text]) => (
        <option key={id} value={id}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** A filter that a link has set, as a button that removes it. */
function LinkedFilter({ name, onRemove }) {
  const value = useParam(name);
  if (!value) return null;
  const text = LINKED_FILTERS[name](value);
  return (
    <button type="button" className="button small" aria-label={`Remove the filter: ${text}`} onClick={onRemove}>
      <span>{text}</span>
      <X size={14} aria-hidden="true" />
    </button>
  );
}

const scrolled = new Map(); // by list and query

/** Restores a list's scroll position after Back, or after an entry is closed. A link leads to the top. */
function useScrollRestoration(inside, list) {
  const location = useLocation();
  const isLinkToList = useNavigationType() === "PUSH" && location.pathname.split("/").length === 2;
  useLayoutEffect(() => {
    const page = inside.current.closest("main");
    const note = () => scrolled.set(list + window.location.search, page.scrollTop);
    if (isLinkToList) scrolled.delete(list + location.search);
    page.scrollTop = scrolled.get(list + location.search) ?? 0;
    page.addEventListener("scroll", note);
    return () => page.removeEventListener("scroll", note);
  }, [inside, list, location, isLinkToList]);
}
