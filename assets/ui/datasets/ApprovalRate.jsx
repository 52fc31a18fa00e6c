/** How often an approval is passed unchanged, on its card and in the inspector. */
import { Table2 } from "lucide-react";
import { useEffect, useRef } from "react";
import { draft } from "../editor/draft.js";
import { currentStep } from "../run/fold.js";
import { useRunSelector } from "../run/store.js";
import { createStore } from "../store.js";
import { call, useAction } from "./client.js";
import { useOpenDataset } from "./DatasetList.jsx";
import { ErrorMessage } from "./dialogs.jsx";

const OUTCOMES = [
  ["unchanged", "unchanged", "approve"],
  ["edited", "edited", "edit"],
  ["rejected", "rejected", "reject"],
  ["chosen", "took another choice", "idle"],
];

const counts = createStore({ flow: "", approvals: [] });
let askedFor = ""; // the open flow, once its counts have been asked for
let isLoading = false;
draft.subscribe(() => {
  if (!draft.get().flow) askedFor = "";
});

/** Reads the open flow's counts. An edit never does, so that editing costs no more with many runs. */
function load() {
  const { flow } = draft.get();
  if (!flow || (isLoading && askedFor === flow)) return;
  [askedFor, isLoading] = [flow, true];
  call("GET", `/flows/${flow}/approvals`)
    .then(({ approvals }) => draft.get().flow === flow && counts.set({ flow, approvals }))
    .catch(() => {}) // the editor works without them, and says by itself when it is offline
    .finally(() => {
      isLoading = false;
    });
}

const useCounts = (step) =>
  counts.use(({ flow, approvals }) =>
    flow === draft.get().flow ? approvals.find((one) => one.step === step) : undefined,
  );

/** It is never rounded up to 100%. */
const percentUnchanged = ({ unchanged, decided }) => `${Math.floor((100 * unchanged) / decided)}%`;

/** The badge on an approval's card. */
export function ApprovalBadge({ step }) {
  const isWaiting = useRunSelector((run) => currentStep(run, step)?.status === "waiting");
  const wasWaiting = useRef(false);
  useEffect(() => {
    const isJustDecided = wasWaiting.current && !isWaiting;
    wasWaiting.current = isWaiting;
    if (isJustDecided || askedFor !== draft.get().flow) load();
  }, [isWaiting]);
  const found = useCounts(step);
  if (!found?.decided) return null;
  return (
    <span className="approval-badge" title={`${found.unchanged} of ${found.decided} in the last 30 days`}>
      {percentUnchanged(found)} unchanged
    </span>
  );
}

/** The inspector's section. An agent has it only once its tool calls have been decided. */
export function ApprovalRate({ step, isApproval }) {
  const open = useOpenDataset();
  const { isBusy, error, perform } = useAction();
  useEffect(load, []);
  const found = useCounts(step);
  if (!found?.decided)
    return isApproval ? (
      <small className="no-approval-rate">Nobody has decided this in the last 30 days. Rehearsals do not count.</small>
    ) : null;
  const shown = OUTCOMES.filter(([name]) => name !== "chosen" || found.chosen);
  const collect = () => perform(() => call("POST", `/flows/${draft.get().flow}/examples`, { step }).then(open));
  return (
    <section className="approval-rate" aria-label="Decisions">
      <p>
        <strong>{percentUnchanged(found)}</strong> {isApproval ? "passed unchanged" : "of tool calls passed unchanged"}
      </p>
      <div className="shares" aria-hidden="true">
        {shown.map(
          ([name, , status]) =>
            found[name] > 0 && <span key={name} data-status={status} style={{ flex: found[name] }} />,
        )}
      </div>
      <small>
        Of {found.decided.toLocaleString("en")} in the last 30 days:{" "}
        {shown.map(([name, words]) => `${found[name].toLocaleString("en")} ${words}`).join(", ")}.
        {found.expired > 0 && ` Another ${found.expired.toLocaleString("en")} expired.`}
      </small>
      {found.unchanged < found.decided && (
        <button type="button" className="button small" aria-busy={isBusy} onClick={collect}>
          <Table2 size={14} aria-hidden="true" />
          Make a dataset of the corrections
        </button>
      )}
      <ErrorMessage text={error} />
    </section>
  );
}
