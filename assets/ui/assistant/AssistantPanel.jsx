/** The assistant's side panel. A model's words are shown as plain text, so they hold no link and load nothing. */
import { Check, Plug, Square, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Link } from "react-router";
import { afterSave } from "../editor/actions.js";
import { draft } from "../editor/draft.js";
import { request } from "../editor/request.js";
import { ClosePanelButton } from "../editor/SidePanel.jsx";
import { KindIcon } from "../KindIcon.jsx";
import { formatUsage, joinParts } from "../run/format.js";
import { Proposal } from "./Proposal.jsx";
import { ask, reset, setRequest, useTask } from "./store.js";

const MAX_REQUEST_LENGTH = 10_000;

/** Takes a request, and shows the model's progress, its answer and its proposal. */
export function AssistantPanel({ onProposal }) {
  const flow = draft.use((state) => state.flow);
  const task = useTask(flow);
  const setup = useSetup(flow);
  const { run, isWorking, outcome } = task;
  const title = run ? "Explain this failure" : "Describe a change";
  return (
    <aside className="inspector assistant" aria-label={title}>
      <header>
        <KindIcon icon="sparkles" kind="agent" />
        <div>
          <h2>{title}</h2>
          <p>{run ? `Run ${run}` : "Nothing changes until you accept it."}</p>
        </div>
        <ClosePanelButton className="button quiet square" aria-label="Close the assistant" title="Close the assistant">
          <X size={16} aria-hidden="true" />
        </ClosePanelButton>
      </header>
      <div className="stack">
        {setup && !setup.model ? (
          <NoModel mayConnect={setup.mayConnect} />
        ) : isWorking ? (
          <Progress task={task} />
        ) : outcome?.proposal ? (
          <Proposal outcome={outcome} onShown={onProposal} />
        ) : (
          <>
            {outcome?.error && (
              <p className="callout error" role="alert">
                {outcome.error}
              </p>
            )}
            {outcome?.answer && <output className="assistant-answer">{outcome.answer}</output>}
            {run ? <AfterExplanation /> : <RequestForm flow={flow} text={task.request} />}
          </>
        )}
        {setup?.model && <small>{joinParts([setup.model, ...(outcome?.tokens ? formatUsage(outcome) : [])])}</small>}
      </div>
    </aside>
  );
}

/** The assistant's model, and whether the user may connect one. It is null until the server has said. */
function useSetup(flow) {
  const [setup, setSetup] = useState(null);
  useEffect(() => {
    if (flow) request(flow, "assistant").then((response) => setSetup(response?.value));
  }, [flow]);
  return setup;
}

function NoModel({ mayConnect }) {
  return (
    <>
      <p>
        The assistant uses your own model, and none is connected yet.
        {mayConnect ? "" : " Ask an admin to connect one in Settings, under Models."}
      </p>
      {mayConnect && (
        <Link className="button primary" to="/settings/models" onClick={() => reset()}>
          <Plug size={16} aria-hidden="true" />
          Connect a model
        </Link>
      )}
    </>
  );
}

function RequestForm({ flow, text }) {
  const box = useRef(null);
  useEffect(() => box.current.focus(), []);
  const submit = (event) => {
    event.preventDefault();
    event.stopPropagation();
    if (text.trim()) afterSave(() => ask(flow, { request: text }));
  };
  return (
    <form className="stack" onSubmit={submit}>
      <textarea
        ref={box}
        aria-label="What should change?"
        placeholder="Have a manager approve refunds over 100, and tell the customer if they say no."
        rows={6}
        maxLength={MAX_REQUEST_LENGTH}
        value={text}
        onChange={(event) => setRequest(flow, event.target.value)}
        onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event)}
      />
      <button type="submit" className="button primary" disabled={!text.trim()}>
        Propose a change
      </button>
    </form>
  );
}

function Progress({ task }) {
  return (
    <>
      {!task.run && <p className="callout assistant-answer">{task.request}</p>}
      <ul className="assistant-progress" aria-live="polite">
        {[...task.activities.entries()].map(([position, activity]) => (
          <li key={position}>
            <Check size={14} aria-hidden="true" />
            {activity}
          </li>
        ))}
        <li>
          <span className="status" data-status="running">
            The model is working
          </span>
        </li>
      </ul>
      <button type="button" className="button" onClick={(event) => event.detail < 2 && reset()}>
        <Square size={14} aria-hidden="true" />
        Stop the model
      </button>
    </>
  );
}

function AfterExplanation() {
  return (
    <>
      <small>The model has read the run's data, which anyone may have written. Check its advice before you act.</small>
      <button type="button" className="button" onClick={() => reset()}>
        Describe a change
      </button>
    </>
  );
}
