/** A flow's last runs, on its tile. */
import { Check, Clock, LoaderCircle, Pause, Replace, Square, X } from "lucide-react";
import { Link } from "react-router";
import { TimeAgo } from "./TimeAgo.jsx";

const MARKS = {
  completed: [Check, "Completed"],
  failed: [X, "Failed"],
  paused: [Pause, "Paused"],
  running: [LoaderCircle, "Running"],
  queued: [Clock, "Queued"],
  cancelled: [Square, "Cancelled"],
  replaced: [Replace, "Replaced"],
};
const WITHOUT_REAL_RUNS = { rehearsed: "Rehearsed", evaluated: "Evaluated" };
const MOMENT = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
  timeZoneName: "short",
});

/** A link for each of the `runs`, which come newest first. The newest is drawn last, beside its age. */
export function RecentRuns({ runs }) {
  if (!runs?.length) return <small className="recent-runs">No runs yet</small>;
  const [newest] = runs;
  if (newest.status in WITHOUT_REAL_RUNS)
    return (
      <small className="recent-runs">
        <Link to={`/runs/${newest.id}`}>
          {WITHOUT_REAL_RUNS[newest.status]} <TimeAgo time={newest.created} />
        </Link>
      </small>
    );
  return (
    <div className="recent-runs">
      {runs.toReversed().map(({ id, status, created }) => {
        const [Icon, word] = MARKS[status];
        const label = `${word}, started ${MOMENT.format(created * 1000)}`;
        return (
          <Link key={id} to={`/runs/${id}`} aria-label={label} title={label}>
            <span className="status-icon" data-status={status}>
              <Icon size={12} strokeWidth={3} aria-hidden="true" />
            </span>
          </Link>
        );
      })}
      <small>
        <TimeAgo time={newest.created} />
      </small>
    </div>
  );
}
