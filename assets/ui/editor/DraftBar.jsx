import { Redo2, TriangleAlert, Undo2 } from "lucide-react";
import { Fragment } from "react";
import { useNavigate } from "react-router";
import { addressWith } from "../address.js";
import { reveal, select } from "../canvas/selection.js";
import { Popover } from "../Popover.jsx";
import { post } from "./actions.js";
import { draft } from "./draft.js";
import { outbox } from "./outbox.js";
import { discard, refusedIn, texts, textsIn } from "./texts.js";

const PROBLEMS_LISTED = 100;

const counted = (count, one, many) => `${count} ${count === 1 ? one : many}`;

/** The open flow's part of the top bar: where one is, whether all is saved, undo, and the problems. */
export function DraftBar() {
  const view = draft.use((state) => state.view);
  const isWaiting = outbox.use(({ edits }) => edits.length > 0);
  if (!view) return null;
  const step = (label, Icon, isPossible) => (
    <button
      type="button"
      className="button quiet square"
      aria-label={label}
      title={label}
      data-repeats
      disabled={!isPossible}
      onClick={() => post(label.toLowerCase())}
    >
      <Icon size={16} aria-hidden="true" />
    </button>
  );
  return (
    <>
      <Breadcrumb name={view.name} crumbs={view.crumbs} />
      <SaveStatus />
      {step("Undo", Undo2, view.canUndo || isWaiting)}
      {step("Redo", Redo2, view.canRedo)}
      {view.problems.length > 0 && <Problems problems={view.problems} />}
    </>
  );
}

function Breadcrumb({ name, crumbs }) {
  const navigate = useNavigate();
  const slash = (
    <span className="slash" aria-hidden="true">
      /
    </span>
  );
  if (!crumbs.length) {
    return (
      <>
        {slash}
        <h1>
          <button type="button" title="Edit the flow's settings" onClick={() => select([])}>
            {name}
          </button>
        </h1>
      </>
    );
  }
  const go = (event, trail) => {
    event.preventDefault();
    navigate(addressWith({ in: trail, node: "", step: "" }));
  };
  return (
    <nav aria-label="Breadcrumb" className="trail">
      {[{ title: name, trail: "" }, ...crumbs].map(({ title, trail }) => (
        <Fragment key={trail}>
          {slash}
          <a href={addressWith({ in: trail, node: "" })} onClick={(event) => go(event, trail)}>
            {title}
          </a>
        </Fragment>
      ))}
    </nav>
  );
}

/** It says "Saved" only when all that is on screen is stored. */
function SaveStatus() {
  texts.use((all) => all);
  const [flow, isOffline] = [draft.use((state) => state.flow), draft.use((state) => state.isOffline)];
  const waiting = outbox.use(({ edits }) => edits.length) + textsIn("typing").length;
  const refused = refusedIn(flow);
  if (refused.length) return <Refused refused={refused} />;
  const online = waiting ? "Saving…" : textsIn("held").length ? "Editing…" : "Saved";
  const offline = waiting ? counted(waiting, "edit waits", "edits wait") : "Not connected";
  return <small className="save-status">{isOffline ? offline : online}</small>;
}

function Refused({ refused }) {
  return (
    <Popover className="button problem-count error" staysOpen>
      <span>{counted(refused.length, "text", "texts")} not saved</span>
      <div className="problems">
        {refused.map(([address, { label, refusal, edit }]) => (
          <section key={address} className="refused" aria-label={label}>
            <strong>{label}</strong>
            <small>{refusal}</small>
            <textarea readOnly aria-label="Your text" value={edit.content.text} />
            <button type="button" className="button small" onClick={() => discard(address)}>
              Discard
            </button>
          </section>
        ))}
      </div>
    </Popover>
  );
}

function Problems({ problems }) {
  const severity = problems.some(({ severity }) => severity === "error") ? "error" : "warning";
  return (
    <Popover className={`button problem-count ${severity}`}>
      <span>
        <TriangleAlert size={16} aria-hidden="true" />
        {counted(problems.length, "problem", "problems")}
      </span>
      <div className="problems">
        {[...problems.slice(0, PROBLEMS_LISTED).entries()].map(([position, { severity, message, key }]) => (
          <button key={position} type="button" className={`callout ${severity}`} onClick={() => reveal(key)}>
            {message}
          </button>
        ))}
      </div>
    </Popover>
  );
}
