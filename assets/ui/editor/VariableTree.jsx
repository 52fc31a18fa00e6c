/** The variables that a template can read, as a tree from which one is inserted. */
/** @import { Variable } from "#server" */
import { ChevronRight } from "lucide-react";
import { useRef, useState } from "react";

const MAX_MATCHES = 100;
const FEW_ROWS = 16;

/** @typedef {{ variable: Variable, level: number, isOpen?: boolean, parent?: string }} Row */

/**
 * A search box and the tree. `variables` is undefined until they have loaded.
 * @param {{ variables?: Variable[], hasRun: boolean, onInsert: (expression: string) => void }} props
 */
export function VariableTree({ variables, hasRun, onInsert }) {
  const [search, setSearch] = useState("");
  const [toggled, setToggled] = useState(/** @type {Record<string, boolean>} */ ({}));
  const [current, setCurrent] = useState("");
  const tree = useRef(null);
  const wanted = search.trim().toLowerCase();
  const rows = wanted ? matchingRows(variables ?? [], wanted) : visibleRows(variables ?? [], toggled);
  const positionOf = (expression) => rows.findIndex(({ variable }) => variable.expression === expression);
  const position = Math.max(positionOf(current), 0);
  const focus = (index) => tree.current.querySelectorAll("[role=treeitem]")[index]?.focus();
  const toggle = ({ variable, isOpen = false }) => setToggled({ ...toggled, [variable.expression]: !isOpen });
  const activate = (row) => (row.variable.is_group ? toggle(row) : onInsert(row.variable.expression));
  const handle = (event, actions) => {
    if (!actions[event.key] || event.nativeEvent.isComposing) return;
    event.preventDefault();
    actions[event.key]();
  };
  const onRowKey = (event, row, index) =>
    handle(event, {
      ArrowDown: () => focus(index + 1),
      ArrowUp: () => focus(index - 1),
      ArrowRight: () => (row.isOpen === false ? toggle(row) : row.isOpen && focus(index + 1)),
      ArrowLeft: () => (row.isOpen ? toggle(row) : focus(positionOf(row.parent))),
      Home: () => focus(0),
      End: () => focus(rows.length - 1),
      Enter: () => activate(row),
      " ": () => activate(row),
    });
  return (
    <div className="variables">
      <input
        aria-label="Search the variables"
        placeholder="Search the variables"
        spellCheck={false}
        value={search}
        onChange={({ target }) => setSearch(target.value)}
        onKeyDown={(event) =>
          handle(event, { ArrowDown: () => focus(0), Enter: () => wanted && rows[0] && activate(rows[0]) })
        }
      />
      <div ref={tree} role="tree" aria-label="Variables" hidden={!rows.length}>
        {rows.map((row, index) => {
          const { name, expression, value, omitted, is_group: isGroup } = row.variable;
          return (
            <div
              key={expression}
              role="treeitem"
              aria-level={row.level}
              aria-expanded={row.isOpen}
              aria-label={expression}
              aria-description={value ?? undefined}
              className={isGroup ? "group" : undefined}
              style={{ paddingLeft: (row.level - 1) * 14 }}
              title={isGroup ? undefined : [`Insert ${expression}`, value].filter(Boolean).join("\n")}
              tabIndex={index === position ? 0 : -1}
              onFocus={() => setCurrent(expression)}
              onKeyDown={(event) => onRowKey(event, row, index)}
              onMouseDown={(event) => event.preventDefault()} // the text keeps the focus
              onClick={(event) => {
                const isOnArrow = /** @type {Element} */ (event.target).closest(".arrow") && row.isOpen !== undefined;
                if (isOnArrow) toggle(row);
                else if (event.detail < 2) activate(row); // a double click inserts once
              }}
            >
              <span className="arrow">{row.isOpen !== undefined && <ChevronRight size={14} aria-hidden="true" />}</span>
              <span className="name">{wanted ? expression : name || '""'}</span>
              <span className="value">
                {value}
                {row.isOpen && omitted > 0 && `, ${omitted.toLocaleString("en")} not listed`}
              </span>
            </div>
          );
        })}
      </div>
      <small role="status">
        {variables && !rows.length
          ? "No variable matches."
          : hasRun
            ? "Click one to insert it. The values are from the last run."
            : "Click one to insert it. After a run, each shows its value."}
      </small>
    </div>
  );
}

const withDescendants = (variable) => [variable, ...(variable.children ?? []).flatMap(withDescendants)];

/**
 * The rows that are not folded away. At first the variables are open, and so are the few members of a small group.
 * A small `input` is open at every depth.
 * @param {Variable[]} variables
 * @param {Record<string, boolean>} toggled
 * @param {Variable} [parent]
 * @returns {Row[]}
 */
function visibleRows(variables, toggled, parent = undefined, level = 1, isSmall = false) {
  const startsOpen = isSmall || level === 1 || (parent.expression === "nodes" && variables.length <= 3);
  return variables.flatMap((variable) => {
    const { expression, children = [] } = variable;
    const isOpen = children.length
      ? Object.hasOwn(toggled, expression)
        ? toggled[expression]
        : startsOpen
      : undefined;
    const opensAll = isSmall || (expression === "input" && withDescendants(variable).length <= FEW_ROWS);
    const inner = isOpen ? visibleRows(children, toggled, variable, level + 1, opensAll) : [];
    return [{ variable, level, isOpen, parent: parent?.expression }, ...inner];
  });
}

/**
 * The variables, at any depth, whose expression or value holds the text. Those whose own name does come first.
 * @param {Variable[]} variables
 * @returns {Row[]}
 */
function matchingRows(variables, text) {
  const has = (words) => words.toLowerCase().includes(text);
  return variables
    .flatMap(withDescendants)
    .filter((one) => !one.is_group && (has(one.expression) || has(one.value ?? "")))
    .toSorted((one, other) => Number(has(other.name)) - Number(has(one.name)))
    .slice(0, MAX_MATCHES)
    .map((variable) => ({ variable, level: 1 }));
}
