/** The list of a flow's scorers, in the inspector and in the Evaluate dialog. */
/** @import { ScorerView } from "#server" */
import { Pencil, Plus, X } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { submitEdit } from "../editor/actions.js";
import { draft } from "../editor/draft.js";
import { usePending } from "../editor/optimistic.js";
import { Popover } from "../Popover.jsx";
import { urlWith } from "../url.js";
import { describe, formOf } from "./readyScorers.js";
import { KINDS, ScorerDialog } from "./ScorerDialog.jsx";

/** The scorers, and the menu that adds one. `onEdit` is called before a form opens, to fetch the `datasets`. */
export function Scorers({ datasets, onEdit, topLevelOnly = false }) {
  const view = draft.use((state) => state.view);
  const removed = usePending("remove scorer").map(({ content }) => content.name);
  const [form, setForm] = useState(null);
  if (!view || (topLevelOnly && view.trail)) return null;
  const scorers = view.scorers.filter(({ name }) => !removed.includes(name));
  const open = (values) => {
    onEdit?.();
    setForm(values);
  };
  return (
    <section className="scorers" aria-label="Scorers">
      <h3>Scorers</h3>
      {scorers.length === 0 && <small>An evaluation grades each output with these. There is none yet.</small>}
      {[...scorers.entries()].map(([position, scorer]) => (
        <Scorer key={position} scorer={scorer} onEdit={() => open({ ...formOf(scorer), replaces: scorer.name })} />
      ))}
      <Popover className="button small">
        <span>
          <Plus size={16} aria-hidden="true" />
          Add a scorer
        </span>
        <div className="scorer-menu">
          {Object.entries(KINDS).map(([kind, { title, about }]) => (
            <button key={kind} type="button" onClick={() => open({ kind })}>
              <strong>{title}</strong>
              <small>{about}</small>
            </button>
          ))}
        </div>
      </Popover>
      {form && (
        <ScorerDialog
          initial={form}
          datasets={datasets}
          taken={view.scorers.map(({ name }) => name).filter((name) => name !== form.replaces)}
          onClose={() => setForm(null)}
        />
      )}
    </section>
  );
}

/**
 * One scorer: its name, what it checks, and its problems.
 * @param {{ scorer: ScorerView, onEdit: () => void }} props
 */
function Scorer({ scorer, onEdit }) {
  const { name, score, judge, problems } = scorer;
  const button = (label, Icon, onClick) => (
    <button type="button" className="button quiet square" aria-label={label} title={label} onClick={onClick}>
      <Icon size={16} aria-hidden="true" />
    </button>
  );
  return (
    <fieldset className="scorer" aria-label={`Scorer ${name}`}>
      <div>
        <strong>{name}</strong>
        <small>{describe(formOf(scorer)) || <code>{score}</code>}</small>
        {judge && (
          <Link className="link" to={urlWith({ in: judge, node: "", step: "", panel: "" })}>
            Open the judge
          </Link>
        )}
        {[...new Set(problems)].map((problem) => (
          <small key={problem} className="error">
            {problem}
          </small>
        ))}
      </div>
      {button(`Edit the scorer ${name}`, Pencil, onEdit)}
      {button(`Remove the scorer ${name}`, X, () => submitEdit("remove scorer", { name }))}
    </fieldset>
  );
}
