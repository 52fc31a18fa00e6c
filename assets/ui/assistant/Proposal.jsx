/** The assistant's proposal: what it weakens, what it changes, and the buttons that accept or drop it. */
import { ShieldAlert } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { requestEdit } from "../editor/actions.js";
import { draft } from "../editor/draft.js";
import { useStableCallback } from "../hooks.js";
import { notify } from "../Notice.jsx";
import { replaceParams } from "../url.js";
import { reset } from "./store.js";

const STALE = "The draft has changed since this was proposed, so it cannot be accepted. Drop it, and ask again.";
const PIECE_TAGS = { added: "ins", removed: "del" };

/** Shows an `outcome` that has a proposal. The canvas draws the same difference. */
export function Proposal({ outcome: { proposal, answer, error }, onShown }) {
  const { flow, digest, weakened, problems, changes } = proposal;
  const [isAccepting, setIsAccepting] = useState(false);
  const isStale = draft.use(({ view }) => view?.digest !== digest) && !isAccepting;
  const isOffline = draft.use((state) => state.isOffline);
  const section = useRef(null);
  const report = useStableCallback(onShown);
  useEffect(() => {
    report();
    section.current.focus({ preventScroll: true });
  }, [report]);

  const accept = async () => {
    setIsAccepting(true);
    const refusal = await requestEdit("accept", { flow, digest });
    setIsAccepting(false);
    notify(refusal || "Accepted. Undo takes it back.", Boolean(refusal));
    if (refusal) return;
    replaceParams({ panel: "" }); // or its text box would take the keys, and with them Undo
    reset({ request: "" });
  };
  return (
    <section ref={section} className="stack proposal" aria-label="Proposal" tabIndex={-1}>
      {weakened.length > 0 && (
        <div className="callout error weakened" role="alert">
          <strong>
            <ShieldAlert size={16} aria-hidden="true" />
            This removes or weakens an approval
          </strong>
          {weakened.map((finding) => (
            <p key={finding}>{finding}</p>
          ))}
        </div>
      )}
      {answer && <p className="assistant-answer">{answer}</p>}
      {error && <p className="callout warning">This may be unfinished. {error}</p>}
      {[...problems.entries()].map(([position, { severity, message }]) => (
        <p key={position} className={`callout ${severity}`}>
          {message}
        </p>
      ))}
      {isStale && (
        <p className="callout warning" role="status">
          {STALE}
        </p>
      )}
      <div className="actions">
        <button type="button" className="button" disabled={isAccepting} onClick={() => reset()}>
          Drop
        </button>
        <button
          type="button"
          className="button primary"
          disabled={isStale || isOffline || isAccepting}
          onClick={accept}
        >
          {weakened.length ? "Accept anyway" : "Accept"}
        </button>
      </div>
      {[...changes.entries()].map(([position, change]) => (
        <Change key={position} {...change} />
      ))}
      {proposal.hasMoreChanges && <small>There are more changes than this list can show.</small>}
    </section>
  );
}

/** How one part of the flow differs, as in the comparison of versions. */
function Change({ title, change, fields }) {
  return (
    <section className="change">
      <header>
        <strong>{title}</strong>
        <span className="status" data-status={change}>
          {change}
        </span>
      </header>
      {fields.map(({ name, pieces }) => (
        <div key={name}>
          <small>{name}</small>
          <div className="diff">
            {[...pieces.entries()].map(([position, piece]) => {
              const Tag = PIECE_TAGS[piece.change] ?? "span";
              return <Tag key={position}>{piece.text}</Tag>;
            })}
          </div>
        </div>
      ))}
    </section>
  );
}
