/** The editor's part of the top bar. */
import { Redo2, TriangleAlert, Undo2 } from "lucide-react";
import { Fragment } from "react";
import { useNavigate } from "react-router";
import { reveal, select } from "../canvas/selection.js";
import { Popover } from "../Popover.jsx";
import { Avatars } from "../presence/Avatars.jsx";
import { urlWith } from "../url.js";
import { submitEdit } from "./actions.js";
import { draft } from "./draft.js";
import { outbox } from "./outbox.js";
import { discard, textEdits, textEditsIn, unsavedTexts } from "./textEdits.js";

const MAX_PROBLEMS = 100;

const pluralize = (count, one, many) => `${count} ${count === 1 ? one : many}`;

/** The breadcrumb, save status, Undo and Redo, and the problems of the open flow. */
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
      onClick={() => submitEdit(label.toLowerCase())}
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
      <Avatars />
    </>
  );
}

/** The flow's name, or the path to the open sub-flow. */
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
    navigate(urlWith({ in: trail, node: "", step: "" }));
  };
  return (
    <nav aria-label="Breadcrumb" className="breadcrumb">
      {[{ title: name, trail: "" }, ...crumbs].map(({ title, trail }) => (
        <Fragment key={trail}>
          {slash}
          <a href={urlWith({ in: trail, node: "" })} onClick={(event) => go(event, trail)}>
            {title}
          </a>
        </Fragment>
      ))}
    </nav>
  );
}

/** The save indicator. It says "Saved" only when everything on screen is stored. */
function SaveStatus() {
  textEdits.use((all) => all);
  const [flow, isOffline] = [draft.use((state) => state.flow), draft.use((state) => state.isOffline)];
  const waiting = outbox.use(({ edits }) => edits.length) + textEditsIn("typing").length;
  const refused = unsavedTexts(flow);
  if (refused.length) return <UnsavedTexts refused={refused} />;
  const online = waiting ? "Saving…" : textEditsIn("held").length ? "Editing…" : "Saved";
  const offline = waiting ? pluralize(waiting, "unsaved edit", "unsaved edits") : "Not connected";
  return <small className="save-status">{isOffline ? offline : online}</small>;
}

/** A dropdown of the texts that the server refused, to copy or discard. */
function UnsavedTexts({ refused }) {
  return (
    <Popover className="button problem-count error" staysOpen>
      <span>{pluralize(refused.length, "text", "texts")} not saved</span>
      <div className="problems">
        {refused.map(([inputId, { label, refusal, edit }]) => (
          <section key={inputId} className="unsaved-text" aria-label={label}>
            <strong>{label}</strong>
            <small>{refusal}</small>
            <textarea readOnly aria-label="Your text" value={edit.content.text} />
            <button type="button" className="button small" onClick={() => discard(inputId)}>
              Discard
            </button>
          </section>
        ))}
      </div>
    </Popover>
  );
}

/** A dropdown of the flow's validation problems. */
function Problems({ problems }) {
  const severity = problems.some(({ severity }) => severity === "error") ? "error" : "warning";
  return (
    <Popover className={`button problem-count ${severity}`}>
      <span>
        <TriangleAlert size={16} aria-hidden="true" />
        {pluralize(problems.length, "problem", "problems")}
      </span>
      <div className="problems">
        {[...problems.slice(0, MAX_PROBLEMS).entries()].map(([position, { severity, message, key }]) => (
          <button key={position} type="button" className={`callout ${severity}`} onClick={() => reveal(key)}>
            {message}
          </button>
        ))}
      </div>
    </Popover>
  );
}
