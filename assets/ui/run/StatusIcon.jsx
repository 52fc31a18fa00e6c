import { Ban, Check, LifeBuoy, LoaderCircle, Minus, Pause, Square, X } from "lucide-react";

const LOOKS = {
  running: [LoaderCircle, "Running"],
  waiting: [Pause, "Waiting"],
  done: [Check, "Done"],
  mended: [LifeBuoy, "Fell back"],
  failed: [X, "Failed"],
  rejected: [Ban, "Rejected"],
  stopped: [Square, "Stopped"],
  skipped: [Minus, "Not taken"],
};

export function StatusIcon({ status }) {
  if (!status) return null;
  const [Icon, label] = LOOKS[status];
  return (
    <span className="status-icon" data-status={status} title={label}>
      <Icon size={12} strokeWidth={3} role="img" aria-label={label} />
    </span>
  );
}
